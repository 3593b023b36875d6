// Moves misaligned rows in whole vectors, by way of windows (ir/plan/window.h). A load of 2-byte elements becomes
//
//     copy the vectors that lie wholly inside the view to the window     by cp.async, 16 bytes each
//     copy the up to 7 elements at each end of a row to the window       through registers
//     copy the window to the tile                                        element by element
//
// and a store is the reverse. No access touches memory that is not the tensor's, and no store an element that is not
// the view's. The loads of inputs start together, as early as their indices allow, so that one wait covers them all.
#include "ir/passes/pass.h"
#include "ir/plan/address.h"
#include "ir/plan/window.h"

// One piece of a window, as it lies in each memory.
typedef struct Piece {
    const View *global, *shared;
} Piece;

typedef struct Cutter {
    Exprs *x;
    const Window *window;
    Tensor *tile;
    Expr *lead; // for each row: the elements before its first aligned one
} Cutter;

static Cutter new_cutter(Rewriter *r, const Window *window) {
    Exprs *x = r->x;
    const View *rows = window->rows;
    Expr *offset = view_along(x, rows, tensor_offset(x, rows->tensor, rows->index), window->mode, expr_int(x, 0));
    Expr *start = expr_add(x, expr_div(x, tensor_address(x, rows->tensor), type_bits(rows->type) / 8), offset);
    Tensor *tile = new_tile(r, SPACE_SHARED, rows->type, window->shape, NULL);
    int64_t pitch = window->shape.extents[window->mode];
    tile->layout = layout_in_rows(x->ctx, tile, window->mode, pitch, pitch);
    tile->is_window = true;
    return (Cutter){x, window, tile, expr_mod(x, expr_scale(x, start, -1), window->unit)};
}

// A view of the window, whose element is the one at `coords` in the rows. Each row's first aligned element comes one
// unit after its start.
static View *view_of_window(const Cutter *c, Shape shape, Expr *const *coords, Expr *mask) {
    Exprs *x = c->x;
    View *view = view_whole(x, c->tile);
    view->rank = shape.rank;
    for (int mode = 0; mode < shape.rank; mode++) view->extents[mode] = expr_int(x, shape.extents[mode]);
    for (int mode = 0; mode < c->tile->rank; mode++) view->index[mode] = coords[mode];
    Expr **along = &view->index[c->window->mode];
    *along = expr_offset(x, expr_sub(x, *along, c->lead), c->window->unit);
    view->mask = mask;
    return view;
}

// The piece that has `extent` elements of each row, of which each is the row's element at `position`, if `mask` holds.
static Piece cut(const Cutter *c, WindowPiece kind, int64_t extent, Expr *position, Expr *mask) {
    Exprs *x = c->x;
    const Window *window = c->window;
    Shape shape = SHAPE(window->rows);
    Expr *coords[MAX_RANK];
    for (int mode = 0; mode < shape.rank; mode++) coords[mode] = expr_coord(x, mode, shape.extents[mode]);
    shape.extents[window->mode] = extent;
    coords[window->mode] = position;
    View *global = view_copy(x->ctx, window->rows);
    global->extents[window->mode] = expr_int(x, extent);
    for (int mode = 0; mode < global->tensor->rank; mode++)
        global->index[mode] = expr_at(x, global->index[mode], coords);
    global->mask = expr_and(x, window->inside.rest, mask);
    global->fill = expr_const(x, global->type, 0);
    View *shared = view_of_window(c, shape, coords, global->mask);
    global->window = shared->window = c->tile;
    global->piece = shared->piece = kind;
    return (Piece){global, shared};
}

static Expr *less(Exprs *x, Expr *a, Expr *b) {
    return expr_binary(x, EXPR_LT, a, b);
}

static Expr *at_most(Exprs *x, Expr *a, Expr *b) {
    return expr_binary(x, EXPR_LE, a, b);
}

static Expr *is_whole_vector(const Cutter *c, Expr *first) {
    Exprs *x = c->x;
    const Interval *inside = &c->window->inside;
    return expr_and(x, at_most(x, inside->begin, first),
                    at_most(x, expr_offset(x, first, c->window->unit), inside->end));
}

static Piece cut_vectors(const Cutter *c) {
    Exprs *x = c->x;
    const Window *window = c->window;
    int64_t unit = window->unit, extent = window->rows->extents[window->mode]->value / unit * unit;
    Expr *coord = expr_coord(x, window->mode, extent);
    Expr *first = expr_add_scaled(x, c->lead, expr_div(x, coord, unit), unit);
    return cut(c, PIECE_VECTORS, extent, expr_add(x, c->lead, coord), is_whole_vector(c, first));
}

// The vector that starts before the view. As a part of the other piece it would not divide among the threads.
static Piece cut_first_vector(const Cutter *c) {
    Exprs *x = c->x;
    int64_t unit = c->window->unit;
    Expr *first = expr_offset(x, c->lead, -unit), *is_needed = less(x, expr_int(x, 0), c->lead);
    return cut(c, PIECE_FIRST_VECTOR, unit, expr_add(x, first, expr_coord(x, c->window->mode, unit)),
               expr_and(x, is_needed, is_whole_vector(c, first)));
}

// The first half of this piece is what comes before a row's whole vectors, and the second half what comes after them.
static Piece cut_ends(const Cutter *c) {
    Exprs *x = c->x;
    const Window *window = c->window;
    int64_t unit = window->unit;
    Expr *begin = window->inside.begin, *end = window->inside.end;
    Expr *vectors_begin = expr_add(x, begin, expr_mod(x, expr_sub(x, c->lead, begin), unit));
    Expr *vectors_end = expr_sub(x, end, expr_mod(x, expr_sub(x, end, c->lead), unit));
    Expr *coord = expr_coord(x, window->mode, 2 * unit), *is_head = less(x, coord, expr_int(x, unit));
    Expr *position = expr_add(x, expr_mod(x, coord, unit),
                              expr_select(x, is_head, begin, expr_binary(x, EXPR_MAX, vectors_begin, vectors_end)));
    Expr *limit = expr_select(x, is_head, expr_binary(x, EXPR_MIN, vectors_begin, end), end);
    Expr *mask = less(x, position, limit);
    if (window->reads_around) mask = expr_and(x, mask, expr_within(x, position, window->rows->extents[window->mode]));
    return cut(c, PIECE_ENDS, 2 * unit, position, mask);
}

// ---- The statements

// Loads that start together. Their statements go before all of `rest`.
typedef struct Group {
    Block first_start, other_starts, finishes, rest;
    ExprList variables; // that `rest` sets
    int64_t bytes;
} Group;

static void close_group(Context *ctx, Group *group, Block *out) {
    const Block *parts[] = {&group->first_start, &group->other_starts, &group->finishes, &group->rest};
    for (int i = 0; i < COUNT_OF(parts); i++)
        FOR_EACH (stmt, *parts[i]) PUSH(ctx, *out, *stmt);
    *group = (Group){0};
}

static bool may_join(Build *build, const Group *group, const View *view, const Window *window) {
    bool has_room = group->bytes + window_bytes(window) <= build->target->block_shared_bytes / 2;
    if (!group->bytes || !has_room || view->tensor->role != ROLE_IN || (view_uses(view) & USES_ELEMENT)) return false;
    ExprList variables = view_leaves(build->x, view, USES_VAR);
    FOR_EACH (var, variables)
        if (expr_list_has(&group->variables, *var)) return false;
    return true;
}

static Expr *meets_end_of_row(Exprs *x, const Window *window) {
    Expr *span = expr_sub(x, window->inside.end, window->inside.begin);
    return less(x, span, expr_offset(x, window->rows->extents[window->mode], 2 * window->unit));
}

// Returns the view of the window that has the same elements as `view`.
static const View *load_window(const Rewriter *r, Group *group, const View *view, const Window *window) {
    Block start = {0};
    Rewriter starts = emitting_into(r, &start), finishes = emitting_into(r, &group->finishes);
    Cutter cutter = new_cutter(&starts, window);
    Piece vectors = cut_vectors(&cutter), ends = cut_ends(&cutter);
    add_copy(&starts, vectors.global, vectors.shared);
    if (window->reads_around) {
        Piece first = cut_first_vector(&cutter);
        add_copy(&starts, first.global, first.shared);
        starts.out = finishes.out = &add_if(&finishes, meets_end_of_row(r->x, window))->body;
    }
    if (!expr_is(ends.global->mask, 0))
        add_copy(&finishes, whole(&starts, add_copy_of(&starts, ends.global, SPACE_REGISTER, NULL)), ends.shared);
    // After the first, loads start in the reverse of the order of their uses, so that one more wait covers them all.
    FOR_EACH (stmt, group->other_starts) PUSH(r->x->ctx, start, *stmt);
    *(group->bytes ? &group->other_starts : &group->first_start) = start;
    group->bytes += window_bytes(window);
    View *loaded = view_of_window(&cutter, SHAPE(view), window->coords, view->mask);
    loaded->fill = view->fill;
    return loaded;
}

static void store_window(Rewriter *r, const View *tile, const Window *window) {
    Cutter cutter = new_cutter(r, window);
    Piece vectors = cut_vectors(&cutter), ends = cut_ends(&cutter);
    add_copy(r, tile, view_of_window(&cutter, SHAPE(tile), window->coords, expr_bool(r->x, true)));
    add_copy(r, vectors.shared, vectors.global);
    if (!expr_is(ends.global->mask, 0))
        add_copy(r, whole(r, add_copy_of(r, ends.shared, SPACE_REGISTER, NULL)), ends.global);
}

// Rings and pins have their own ways of moving data.
static bool is_free_copy(const Stmt *stmt) {
    if (stmt->kind != STMT_COPY || stmt->copy.pinned_atom || stmt->copy.pinned_layout) return false;
    const Tensor *source = stmt->copy.source->tensor, *target = stmt->copy.target->tensor;
    return !source->stages && !target->stages;
}

static bool find_window(Build *build, const View *view, bool stores, Window *window) {
    if (!plan_window(build->x, view, stores, !build->is_general, window)) return false;
    build->when = expr_and(build->x, build->when, window->when);
    build->has_windows = true;
    return true;
}

// With edges along two modes, each element would need a condition of its own, which most tiles can do without.
static void read_window(Rewriter *r, Stmt *read) {
    const View *source = read->copy.source;
    Expr *is_inside = leaves_of(r->x, source->mask, USES_COORD).count > 1
                          ? is_throughout(r->x, source->mask, true, SHAPE(source))
                          : NULL;
    if (!is_inside || expr_is(is_inside, 0)) {
        keep(r, read);
        return;
    }
    View *unmasked = view_copy(r->x->ctx, source);
    unmasked->mask = expr_bool(r->x, true);
    const View *target = read->copy.target;
    Tensor *tile = new_tile(r, SPACE_REGISTER, source->type, SHAPE(source), NULL);
    add_declaration(r, tile);
    Stmt *branch = add_if(r, is_inside);
    Rewriter inside = emitting_into(r, &branch->body), outside = emitting_into(r, &branch->otherwise);
    read->copy.target = add_copy(&inside, unmasked, whole(r, tile))->copy.target;
    keep(&outside, read);
    add_copy(r, whole(r, tile), target);
}

static void rewrite_copy(Build *build, Group *group, Stmt *stmt, Block *out) {
    Rewriter r = rewriter_at(build->kernel, &group->rest, stmt, "misaligned rows");
    Copy *copy = &stmt->copy;
    const View *target = copy->target;
    Window from, to;
    bool loads = find_window(build, copy->source, false, &from), stores = find_window(build, target, true, &to);
    if (!loads && !stores) {
        keep(&r, stmt);
        return;
    }
    if (loads && !may_join(build, group, copy->source, &from)) close_group(build->ctx, group, out);
    if (loads) copy->source = load_window(&r, group, copy->source, &from);
    const View *tile = copy->source;
    if (!in_registers(tile)) {
        if (!in_registers(target))
            copy->target = whole(&r, new_tile(&r, SPACE_REGISTER, tile->type, SHAPE(tile), NULL));
        tile = copy->target;
        (loads ? read_window : keep)(&r, stmt);
    }
    if (stores)
        store_window(&r, tile, &to);
    else if (tile != target)
        add_copy(&r, tile, target);
}

static void rewrite_statements(Build *build, Block *block) {
    Block out = {0};
    Group group = {0};
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        build->ctx->at = stmt->span;
        if (is_free_copy(stmt)) {
            rewrite_copy(build, &group, stmt, &out);
            continue;
        }
        PUSH(build->ctx, group.rest, stmt);
        ExprList variables = variables_set_by(build->x, stmt);
        FOR_EACH (var, variables) PUSH(build->ctx, group.variables, *var);
        if (stmt->kind != STMT_IF && stmt->kind != STMT_FOR) continue;
        rewrite_statements(build, &stmt->body);
        rewrite_statements(build, &stmt->otherwise);
        close_group(build->ctx, &group, &out);
    }
    close_group(build->ctx, &group, &out);
    *block = out;
}

void add_windows(Build *build) {
    int least = build->is_general ? WINDOWS_IF_MISALIGNED : WINDOWS_ALWAYS;
    if (build->schedule.knobs[KNOB_WINDOWS] >= least) rewrite_statements(build, &build->kernel->body);
}
