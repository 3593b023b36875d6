// Register tiles as a thread holds them, and elementwise arithmetic.
#include "ir/lower/lowering.h"

enum { DEEPEST_VALUE = 200 };

int values_per_word(Type type) {
    return type == TYPE_BOOL ? 1 : (int)larger(WORD_BITS / type_bits(type), 1);
}

static Type word_type(Type type) {
    return values_per_word(type) > 1 ? TYPE_U32 : type;
}

// From the first of `count` values.
static Expr *word_of(Lowering *l, Expr *const *values, int count) {
    int per_word = values_per_word(values[0]->type);
    return per_word == 1 ? values[0] : expr_pack(l->x, (int)smaller(count, per_word), values);
}

Expr *value_in_word(Lowering *l, Type type, Expr *word, int field) {
    return word->type == type ? word : expr_extract(l->x, type, word, field);
}

static int value_count(Lowering *l, const Tensor *tile) {
    return share_of(l->build, tile)->value_count;
}

static int word_count(Lowering *l, const Tensor *tile) {
    return (int)quotient_ceiling(value_count(l, tile), values_per_word(tile->type));
}

Expr **words_of(Lowering *l, const Tensor *tile) {
    Expr **values = read_tile(l, tile), **words = NEW_ARRAY(l->ctx, Expr *, word_count(l, tile));
    int count = value_count(l, tile), per_word = values_per_word(tile->type);
    for (int value = 0; value < count; value += per_word)
        words[value / per_word] = word_of(l, values + value, count - value);
    return words;
}

static void set_values(Lowering *l, const Tensor *tile, Expr **values) {
    l->tiles[tile->id].values = values;
    PUSH(l->ctx, l->touched, tile);
}

// Values are computed late, so they must not name a home, which may have changed by then.
Expr **read_tile(Lowering *l, const Tensor *tile) {
    const TileState *held = &l->tiles[tile->id];
    if (held->values) return held->values;
    int count = value_count(l, tile), per_word = values_per_word(tile->type);
    Expr **values = NEW_ARRAY(l->ctx, Expr *, count), *word = NULL;
    for (int value = 0; value < count; value++) {
        if (value % per_word == 0)
            word = held->is_home ? put_snapshot(l, held->variables[value / per_word])
                                 : expr_const(l->x, word_type(tile->type), 0);
        values[value] = value_in_word(l, tile->type, word, value % per_word);
    }
    set_values(l, tile, values);
    return values;
}

void write_tile(Lowering *l, Tensor *tile, Expr **values) {
    for (int value = 0; value < value_count(l, tile); value++)
        if (values[value]->depth > DEEPEST_VALUE) values[value] = put_snapshot(l, values[value]);
    set_values(l, tile, values);
    l->tiles[tile->id].is_home = false;
}

Expr **variables_to_update(Lowering *l, Tensor *tile, bool keeps_values) {
    TileState *held = &l->tiles[tile->id];
    int count = word_count(l, tile);
    if (!held->variables) {
        held->variables = NEW_ARRAY(l->ctx, Expr *, count);
        for (int word = 0; word < count; word++)
            held->variables[word] = expr_var(l->x, word_type(tile->type), tensor_size(tile) > 1 ? USES_THREAD : 0);
    }
    if (keeps_values && !held->is_home) {
        Expr **words = words_of(l, tile);
        for (int word = 0; word < count; word++) put_move(l, held->variables[word], words[word]);
    }
    held->is_home = true;
    held->values = NULL;
    return held->variables;
}

Tensors carried_by(Lowering *l, const Stmt *stmt) {
    Tensors tiles = {0};
    Uses uses = uses_under(l->x, stmt);
    FOR_EACH (use, uses) {
        TileState *held = &l->tiles[use->tensor->id];
        if (!use->writes || !held->is_declared) continue;
        held->is_declared = false; // so that it is listed once
        PUSH(l->ctx, tiles, use->tensor);
    }
    // What it only reads is fetched from its homes once, and not in each branch or turn.
    FOR_EACH (use, uses) {
        const TileState *held = &l->tiles[use->tensor->id];
        if (held->is_declared && !held->may_be_in_flight) read_tile(l, use->tensor);
    }
    FOR_EACH (tile, tiles) l->tiles[(*tile)->id].is_declared = true;
    return tiles;
}

void move_to_variables(Lowering *l, const Tensors *tiles) {
    FOR_EACH (tile, *tiles) variables_to_update(l, *tile, true);
}

void forget_since(Lowering *l, int touched) {
    while (l->touched.count > touched) l->tiles[l->touched.items[--l->touched.count]->id].values = NULL;
}

Evaluator evaluator_for(Lowering *l, const Share *share, ExprList elements) {
    Evaluator e = {.l = l, .share = share, .elements = elements};
    FOR_EACH (element, elements) {
        Tensor *tile = (*element)->tensor;
        const int *matches = match_values(share, view_broadcast(l->x, tile, share->shape));
        if (!matches) fail(l->ctx, "internal error: another thread holds an element of %s", name_of(tile));
        Expr **values = read_tile(l, tile), **column = NEW_ARRAY(l->ctx, Expr *, share->value_count);
        for (int value = 0; value < share->value_count; value++) column[value] = values[matches[value]];
        PUSH(l->ctx, e.columns, column);
    }
    return e;
}

static Expr *leaf_at_value(void *user, Expr *leaf) {
    const Evaluator *e = user;
    if (leaf->op == EXPR_COORD) return e->coords[leaf->value];
    int at = 0;
    while (e->elements.items[at] != leaf) at++;
    return e->columns.items[at][e->value];
}

Expr *evaluate_at(Evaluator *e, Expr *expr, int value) {
    e->has_coords &= e->value == value;
    e->value = value;
    if ((expr->uses & USES_COORD) && !e->has_coords) {
        share_coords(e->share, value, e->coords);
        e->has_coords = true;
    }
    return expr_substitute(e->l->x, expr, USES_COORD | USES_ELEMENT, leaf_at_value, e);
}

void lower_map(Lowering *l, const Stmt *stmt) {
    Tensor *tile = stmt->map.tile;
    const Share *share = share_of(l->build, tile);
    Expr *expr = bound(l, stmt->map.value), **values = NEW_ARRAY(l->ctx, Expr *, share->value_count);
    ExprList elements = leaves_of(l->x, expr, USES_ELEMENT);
    Evaluator e = evaluator_for(l, share, elements);
    for (int value = 0; value < share->value_count; value++) values[value] = evaluate_at(&e, expr, value);
    write_tile(l, tile, values);
    if (l->keeps_order && tile->name && type_is_float(tile->type) && elements.count)
        put_instr(l, INSTR_KEEP, word_count(l, tile), words_of(l, tile));
}
