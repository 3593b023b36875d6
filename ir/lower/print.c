// `print`. The team's first thread writes the line, and reads each tile from shared memory.
#include "ir/lower/lowering.h"

enum { MOST_ARGUMENTS = 32 };

// What has not been sent yet. A line that fits one call cannot be broken up by another block's.
typedef struct Line {
    Lowering *l;
    Text format;
    ExprList arguments;
} Line;

static void send(Line *line, Expr *guard) {
    if (!line->format.length) return;
    Instr *print = put_instr(line->l, INSTR_PRINT, line->arguments.count, line->arguments.items);
    print->text = line->format.data;
    print->guard = guard;
    *line = (Line){line->l, {.ctx = line->l->ctx}, {0}};
}

static void add_number(Line *line, Expr *value) {
    if (line->arguments.count == MOST_ARGUMENTS) send(line, NULL);
    Type type = type_is_float(value->type) ? TYPE_F64 : value->type == TYPE_U64 ? TYPE_U64 : TYPE_S64;
    text_put(&line->format, type == TYPE_F64 ? "%g" : type == TYPE_U64 ? "%llu" : "%lld");
    PUSH(line->l->ctx, line->arguments, expr_cast(line->l->x, type, value));
}

static void add_element(Line *line, Tensor *tile, Expr *const *coords) {
    Lowering *l = line->l;
    Shape none = {0};
    Access access = {.at = addressing_of(l->build, view_at(l->x, view_whole(l->x, tile), none, coords), UNALIGNED)};
    Side side = side_of(l, &access.at,
                        share_new(l->build, l->team, layout_from_digits(l->ctx, &(Digits){0}, &(Digits){0}), none));
    Expr *value;
    load_values(l, &side, &access, 1, &value);
    add_number(line, value);
}

static void add_tile(Line *line, Tensor *tile, int mode, Expr **coords) {
    Lowering *l = line->l;
    if (mode == tile->rank) {
        add_element(line, tile, coords);
        return;
    }
    text_put(&line->format, "[");
    if (tensor_size(tile) <= MOST_ARGUMENTS) {
        for (int i = 0; i < tile->extents[mode]->value; i++) {
            if (i) text_put(&line->format, ", ");
            coords[mode] = expr_int(l->x, i);
            add_tile(line, tile, mode + 1, coords);
        }
    } else {
        send(line, NULL);
        Code *outer = open_count(l, tile->extents[mode], &coords[mode]);
        text_put(&line->format, ", ");
        send(line, expr_unary(l->x, EXPR_NOT, is_zero(l, coords[mode])));
        add_tile(line, tile, mode + 1, coords);
        send(line, NULL);
        l->out = outer;
    }
    text_put(&line->format, "]");
}

void lower_print(Lowering *l, const Stmt *print) {
    Code *outer = open_if(l, is_zero(l, l->team->thread), false);
    Line line = {l, {.ctx = l->ctx}, {0}};
    FOR_EACH (item, print->items) {
        if (item != print->items.items) text_put(&line.format, " ");
        for (const char *at = item->text; at && *at; at++)
            text_append(&line.format, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
        if (item->scalar) add_number(&line, bound(l, item->scalar));
        if (item->tile) add_tile(&line, item->tile, 0, (Expr *[MAX_RANK]){0});
    }
    text_put(&line.format, "\n");
    send(&line, NULL);
    l->out = outer;
}
