#include "ir/passes/rewrite.h"

#include <math.h>

typedef struct LeafSearch {
    Context *ctx;
    ExprList *leaves;
} LeafSearch;

static Expr *note_leaf(void *user, Expr *leaf) {
    LeafSearch *search = user;
    FOR_EACH (known, *search->leaves)
        if (*known == leaf) return NULL;
    PUSH(search->ctx, *search->leaves, leaf);
    return NULL;
}

void add_leaves_of(Build *build, ExprList *leaves, Expr *expr, unsigned uses) {
    if (expr) expr_substitute(build->x, expr, uses, note_leaf, &(LeafSearch){build->ctx, leaves});
}

static void add_view_leaves(Build *build, ExprList *leaves, const View *view, unsigned uses) {
    for (int mode = 0; mode < view->tensor->rank; mode++) add_leaves_of(build, leaves, view->index[mode], uses);
    add_leaves_of(build, leaves, view->mask, uses);
    add_leaves_of(build, leaves, view->bit, uses);
    add_leaves_of(build, leaves, view->fill, uses);
}

ExprList view_leaves(Build *build, const View *view, unsigned uses) {
    ExprList leaves = {0};
    add_view_leaves(build, &leaves, view, uses);
    return leaves;
}

void add_variables_of(Build *build, ExprList *variables, const Stmt *stmt) {
    if (stmt->source) add_view_leaves(build, variables, stmt->source, USES_VAR);
    if (stmt->target) add_view_leaves(build, variables, stmt->target, USES_VAR);
    add_leaves_of(build, variables, stmt->value, USES_VAR);
}

View *view_substitute(Build *build, const View *view, unsigned uses, Expr *(*replace)(void *, Expr *), void *user) {
    View *result = NEW(build->ctx, View);
    *result = *view;
    for (int mode = 0; mode < view->tensor->rank; mode++)
        result->index[mode] = expr_substitute(build->x, view->index[mode], uses, replace, user);
    result->mask = expr_substitute(build->x, view->mask, uses, replace, user);
    result->bit = expr_substitute(build->x, view->bit, uses, replace, user);
    result->fill = expr_substitute(build->x, view->fill, uses, replace, user);
    return result;
}

static void add_elements(Build *build, Uses *uses, ExprList elements) {
    FOR_EACH (element, elements) PUSH(build->ctx, *uses, (Use){(*element)->tensor, NULL, true, false});
}

static void add_view(Build *build, Uses *uses, const View *view, bool reads, bool writes) {
    if (!view) return;
    PUSH(build->ctx, *uses, (Use){view->tensor, view, reads, writes});
    add_elements(build, uses, view_leaves(build, view, USES_ELEMENT));
}

static void add_uses(Build *build, Uses *uses, const Stmt *stmt) {
    add_view(build, uses, stmt->source, true, false);
    add_view(build, uses, stmt->second, true, false);
    add_view(build, uses, stmt->target, stmt->kind != STMT_COPY, true);
    ExprList elements = {0};
    add_leaves_of(build, &elements, stmt->value, USES_ELEMENT);
    add_elements(build, uses, elements);
    FOR_EACH (item, stmt->items)
        if (item->tile) PUSH(build->ctx, *uses, (Use){item->tile, NULL, true, false});
    if (stmt->tile && stmt->kind != STMT_DECLARE) {
        bool reads = stmt->kind == STMT_MMA || stmt->kind == STMT_EXTRACT;
        PUSH(build->ctx, *uses, (Use){stmt->tile, NULL, reads, stmt->kind != STMT_EXTRACT});
    }
}

Uses uses_of(Build *build, const Stmt *stmt) {
    Uses uses = {0};
    add_uses(build, &uses, stmt);
    return uses;
}

static void add_statements(Build *build, Block *all, const Block *block) {
    FOR_EACH (stmt, *block) {
        PUSH(build->ctx, *all, *stmt);
        add_statements(build, all, &(*stmt)->body);
        add_statements(build, all, &(*stmt)->otherwise);
    }
}

Block statements_within(Build *build, const Block *block) {
    Block all = {0};
    add_statements(build, &all, block);
    return all;
}

Uses uses_within(Build *build, const Block *block) {
    Uses uses = {0};
    Block all = statements_within(build, block);
    FOR_EACH (stmt, all) add_uses(build, &uses, *stmt);
    return uses;
}

bool uses_have(const Uses *uses, const Tensor *tensor, bool only_writes) {
    FOR_EACH (use, *uses)
        if (use->tensor == tensor && (use->writes || !only_writes)) return true;
    return false;
}

Shape shape_of(int rank, Expr *const *extents) {
    Shape shape = {.rank = rank};
    for (int mode = 0; mode < rank; mode++) shape.extents[mode] = extents[mode]->value;
    return shape;
}

int64_t shape_stride(const Shape *shape, int mode) {
    int64_t stride = 1;
    while (mode-- > 0) stride *= shape->extents[mode];
    return stride;
}

int64_t shape_size(const Shape *shape) {
    return shape_stride(shape, shape->rank);
}

bool shapes_equal(Shape a, Shape b) {
    for (int mode = 0; mode < a.rank; mode++)
        if (a.extents[mode] != b.extents[mode]) return false;
    return a.rank == b.rank;
}

const char *extents_text(Context *ctx, Shape shape, const char *separator) {
    Text text = {.ctx = ctx};
    for (int mode = 0; mode < shape.rank; mode++) {
        if (mode) text_put(&text, separator);
        text_int(&text, shape.extents[mode]);
    }
    return text_string(&text);
}

const char *name_of(const Tensor *tensor) {
    return tensor->name ? tensor->name : "a temporary";
}

View *view_at(Build *build, const View *view, Shape shape, Expr *const *coords) {
    if (view_uses(view) & USES_ELEMENT) fail(build->ctx, "internal error: a gather was moved without its indices");
    Expr *extents[MAX_RANK];
    for (int mode = 0; mode < shape.rank; mode++) extents[mode] = expr_int(build->x, shape.extents[mode]);
    return view_through(build->kernel, view, shape.rank, extents, coords);
}

View *view_broadcast(Build *build, Tensor *tile, Shape shape) {
    Expr *coords[MAX_RANK];
    for (int mode = 0; mode < tile->rank; mode++) coords[mode] = expr_coord(build->x, mode, tile->extents[mode]->value);
    return view_at(build, view_whole(build->kernel, tile), shape, coords);
}

View *view_slice(Build *build, const View *view, int mode, Expr *start, int64_t extent) {
    Shape shape = SHAPE(view);
    shape.extents[mode] = extent;
    Expr *coords[MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) coords[i] = expr_coord(build->x, i, shape.extents[i]);
    coords[mode] = expr_add(build->x, coords[mode], start);
    return view_at(build, view, shape, coords);
}

Expr *identity_of(Exprs *x, ExprOp op, Type type) {
    if (type_is_float(type)) return expr_real(x, type, op == EXPR_ADD ? -0.0 : op == EXPR_MUL ? 1 : NAN);
    int64_t lowest = type_is_signed(type) ? INT64_MIN >> (64 - type_bits(type)) : 0;
    return expr_const(x, type,
                      op == EXPR_MUL   ? 1
                      : op == EXPR_AND ? -1
                      : op == EXPR_MIN ? ~lowest
                      : op == EXPR_MAX ? lowest
                                       : 0);
}

static void rewrite_block(Build *build, Block *block, void (*rewrite)(Rewriter *, Stmt *), void *user) {
    Block out = {0};
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        rewrite_block(build, &stmt->body, rewrite, user);
        rewrite_block(build, &stmt->otherwise, rewrite, user);
        build->ctx->at = stmt->span;
        rewrite(&(Rewriter){.build = build, .out = &out, .origin = stmt, .user = user}, stmt);
    }
    *block = out;
}

void rewrite_kernel(Build *build, void (*rewrite)(Rewriter *, Stmt *), void *user) {
    rewrite_block(build, &build->kernel->body, rewrite, user);
}

void keep(Rewriter *r, Stmt *stmt) {
    PUSH(r->build->ctx, *r->out, stmt);
}

Stmt *make(Rewriter *r, StmtKind kind) {
    Stmt *stmt = stmt_new(r->build->kernel, kind, r->origin->span);
    stmt->chosen = NEW(r->build->ctx, Choices);
    stmt->chosen->team = r->origin->chosen->team;
    stmt->chosen->purpose = r->purpose ? r->purpose : r->origin->chosen->purpose;
    return stmt;
}

Stmt *add_stmt(Rewriter *r, StmtKind kind) {
    Stmt *stmt = make(r, kind);
    keep(r, stmt);
    return stmt;
}

Stmt *add_copy(Rewriter *r, const View *source, const View *target) {
    Stmt *copy = add_stmt(r, STMT_COPY);
    copy->source = (View *)source;
    copy->target = (View *)target;
    return copy;
}

Stmt *add_map(Rewriter *r, Tensor *tile, Expr *value) {
    Stmt *map = add_stmt(r, STMT_MAP);
    map->tile = tile;
    map->value = value;
    return map;
}

Stmt *add_loop(Rewriter *r, int64_t count) {
    Exprs *x = r->build->x;
    Stmt *loop = add_stmt(r, STMT_FOR);
    loop->var = expr_index_var(x, 0, count - 1, 1, 0);
    loop->begin = expr_int(x, 0);
    loop->end = expr_int(x, count);
    loop->step = expr_int(x, 1);
    return loop;
}

Stmt *stmt_clone(Build *build, const Stmt *stmt) {
    Stmt *clone = NEW(build->ctx, Stmt);
    *clone = *stmt;
    clone->chosen = NEW(build->ctx, Choices);
    *clone->chosen = *stmt->chosen;
    return clone;
}

Tensor *new_tile(Rewriter *r, Space space, Type type, Shape shape, const Layout *layout) {
    Tensor *tensor = tensor_new(r->build->kernel, space, type, shape.rank, shape.extents, r->origin->span);
    tensor->layout = layout;
    tensor->team = r->origin->chosen->team;
    return tensor;
}

Tensor *add_copy_of(Rewriter *r, const View *source, Space space, const Layout *layout) {
    Tensor *copy = new_tile(r, space, source->type, SHAPE(source), layout);
    add_copy(r, source, whole(r, copy));
    return copy;
}

void list_copies(Build *build) {
    FOR_EACH (tensor, build->kernel->tensors) (*tensor)->copies.count = 0;
    Block all = statements_within(build, &build->kernel->body);
    FOR_EACH (stmt, all)
        for (int side = 0; side < 2 && (*stmt)->kind == STMT_COPY; side++) {
            Tensor *tensor = (side ? (*stmt)->target : (*stmt)->source)->tensor;
            if (tensor->space == SPACE_SHARED) PUSH(build->ctx, tensor->copies, *stmt);
        }
}
