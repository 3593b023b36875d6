// A layout has no remainder, so a tile like 34×34 or 4×197 divides among only a few threads. This rounds such extents
// up, and masks the excess wherever it would reach memory or a reduction. An extent is padded alike in every register
// tile that has it, which keeps their shapes matched. Needs the rings, which masks would hide.
#include "ir/passes/pass.h"
#include "ir/plan/spread.h"
#include "ir/plan/tma.h"

enum { MOST_AWKWARD_EXTENTS = 64, FEW_VALUES = 4, RUN = 16, WIDEST_VECTOR = 8 };

typedef struct Padding {
    int64_t extent, padded;
} Padding;

typedef struct Paddings {
    int count;
    bool is_full; // so no extent may change
    Padding items[MOST_AWKWARD_EXTENTS];
} Paddings;

static const Padding *find_padding(const Paddings *paddings, int64_t extent) {
    FOR_EACH (padding, *paddings)
        if (padding->extent == extent) return padding;
    return NULL;
}

static Shape padded(const Paddings *paddings, Shape shape) {
    for (int mode = 0; mode < shape.rank; mode++) {
        const Padding *padding = find_padding(paddings, shape.extents[mode]);
        if (padding) shape.extents[mode] = padding->padded;
    }
    return shape;
}

static void settle(Paddings *paddings, Shape shape, Shape larger_shape) {
    for (int mode = 0; mode < shape.rank; mode++) {
        if (is_power_of_two(shape.extents[mode]) || find_padding(paddings, shape.extents[mode])) continue;
        paddings->is_full |= paddings->count == MOST_AWKWARD_EXTENTS;
        if (!paddings->is_full)
            paddings->items[paddings->count++] = (Padding){shape.extents[mode], larger_shape.extents[mode]};
    }
}

// ---- The choice

static int64_t power_of_two_in(int64_t number) {
    return number & -number;
}

static int64_t next_rounder(int64_t extent) {
    return extent + power_of_two_in(extent);
}

static int64_t values_in_thread(Build *build, Shape shape, int threads, Vectorization vectors) {
    return layout_size(spread_evenly(build->ctx, shape, threads, vectors, NO_VECTORS)->modes[1]);
}

// The values in each thread, times the accesses that it takes for lanes to cover a run of neighbours.
static int64_t cost_of(Build *build, Shape shape, int threads, Vectorization vectors) {
    int64_t length = shape.extents[vectors.mode];
    return values_in_thread(build, shape, threads, vectors) *
           (length > RUN ? RUN / 2 / common_divisor(length, RUN / 2) : 1);
}

// The open mode to round up next: the contiguous one until it has whole runs, and then the one that grows least.
static int next_mode(const Shape *shape, const bool *is_open, int contiguous) {
    const int64_t *extents = shape->extents;
    if (is_open[contiguous] && extents[contiguous] > RUN && extents[contiguous] % RUN) return contiguous;
    int best = -1;
    for (int mode = 0; mode < shape->rank; mode++)
        if (is_open[mode] && !is_power_of_two(extents[mode]) &&
            (best < 0 || next_rounder(extents[mode]) * extents[best] < next_rounder(extents[best]) * extents[mode]))
            best = mode;
    return best;
}

// Pads the extents that are not settled yet, if that at least halves the cost.
static void choose(Build *build, Paddings *paddings, Shape given, int threads, int contiguous) {
    Shape before = padded(paddings, given), after = before;
    bool is_open[MAX_RANK] = {0}, has_open = false;
    for (int mode = 0; mode < given.rank; mode++)
        has_open |= is_open[mode] =
            !is_power_of_two(given.extents[mode]) && !find_padding(paddings, given.extents[mode]);
    if (!has_open) return;
    if (contiguous < 0) contiguous = given.rank - 1;
    while (contiguous > 0 && given.extents[contiguous] == 1) contiguous--;
    int64_t width = common_divisor(given.extents[contiguous], WIDEST_VECTOR);
    Vectorization vectors = {contiguous, width < WIDEST_VECTOR / 2 ? 1 : width};
    for (int mode; (mode = next_mode(&after, is_open, contiguous)) >= 0;) {
        bool has_runs = mode != contiguous || after.extents[mode] <= RUN || after.extents[mode] % RUN == 0;
        if (has_runs && power_of_two_in(shape_size(&after)) >= threads * vectors.width) break;
        int64_t extent = next_rounder(after.extents[mode]);
        for (int alike = 0; alike < given.rank; alike++)
            if (given.extents[alike] == given.extents[mode]) after.extents[alike] = extent;
    }
    int64_t cost = cost_of(build, before, threads, vectors);
    bool pays = cost > FEW_VALUES && 2 * cost_of(build, after, threads, vectors) <= cost;
    settle(paddings, given, pays ? after : before);
}

static bool is_plain_copy(const Stmt *stmt) {
    return stmt->kind == STMT_COPY && !stmt->copy.pinned_atom && !stmt->copy.pinned_layout &&
           type_bits(stmt->copy.source->type) >= 8;
}

// Pins and atoms fix a shape, and so do a view that rearranges registers and a copy of parts of bytes.
static void freeze_shapes(Build *build, Paddings *paddings, const Stmt *stmt) {
    bool is_fixed =
        stmt->kind == STMT_MMA || stmt->kind == STMT_PRINT || (stmt->kind == STMT_COPY && !is_plain_copy(stmt));
    Uses uses = uses_of(build->x, stmt);
    FOR_EACH (use, uses) is_fixed |= use->tensor->space == SPACE_REGISTER && use->view && !view_is_whole(use->view);
    FOR_EACH (use, uses)
        if (is_fixed && use->tensor->space == SPACE_REGISTER) settle(paddings, SHAPE(use->tensor), SHAPE(use->tensor));
    const View *read = uses.count && stmt->kind != STMT_PRINT ? uses.items[0].view : NULL;
    if (is_fixed && read) settle(paddings, SHAPE(read), SHAPE(read));
}

// Padding could take such a tile past the limit.
static bool just_fits(Build *build, const Tensor *tile) {
    int threads = tile->team->threads;
    return tensor_size(tile) > (int64_t)threads * MAX_THREAD_VALUES / 4 &&
           values_in_thread(build, SHAPE(tile), threads, NO_VECTORS) <= MAX_THREAD_VALUES;
}

static Paddings choose_for_registers(Build *build) {
    Paddings paddings = {0};
    Tensors tiles = {0};
    FOR_EACH (each, build->kernel->tensors) {
        Tensor *tile = *each;
        if (tile->space != SPACE_REGISTER || !tile->team) continue;
        if (tile->layout || just_fits(build, tile)) settle(&paddings, SHAPE(tile), SHAPE(tile));
        if (!is_power_of_two(tensor_size(tile))) PUSH(build->ctx, tiles, tile);
    }
    if (!tiles.count) return (Paddings){0};
    Block all = statements_within(build->x, &build->kernel->body);
    FOR_EACH (stmt, all) freeze_shapes(build, &paddings, *stmt);
    // The largest tiles choose first.
    for (int64_t least = INT64_C(1) << 22; least > FEW_VALUES; least /= 2)
        FOR_EACH (tile, tiles)
            if (tensor_size(*tile) / least == 1) choose(build, &paddings, SHAPE(*tile), (*tile)->team->threads, -1);
    return paddings.is_full ? (Paddings){0} : paddings;
}

// ---- The rewriting

static void coords_of(Exprs *x, Shape shape, Expr **extents, Expr **coords) {
    for (int mode = 0; mode < shape.rank; mode++) {
        extents[mode] = expr_int(x, shape.extents[mode]);
        coords[mode] = expr_coord(x, mode, shape.extents[mode]);
    }
}

// Index tiles stay where they are, since they are padded alike.
static const View *pad_view(Build *build, const Paddings *paddings, const View *view) {
    Shape shape = padded(paddings, SHAPE(view));
    if (shapes_equal(shape, SHAPE(view))) return view;
    if (in_registers(view)) return view_whole(build->x, view->tensor);
    Expr *extents[MAX_RANK], *coords[MAX_RANK];
    coords_of(build->x, shape, extents, coords);
    View *result = view_through(build->x, view, shape.rank, extents, coords);
    result->unpadded = view;
    return result;
}

// A copy between memories meets no register tile, and so chooses for itself.
static void pad_between_memories(Build *build, Stmt *stmt) {
    const View *global = global_side(stmt);
    int contiguous = view_contiguous_mode(build, global);
    bool may_use_tma = tma_intent(build, stmt) != TMA_NEVER && tma_suits_rows(global, contiguous);
    if (!is_plain_copy(stmt) || may_use_tma) return;
    Paddings own = {0};
    choose(build, &own, SHAPE(stmt->copy.source), stmt->team->threads, contiguous);
    stmt->copy.source = pad_view(build, &own, stmt->copy.source);
    stmt->copy.target = pad_view(build, &own, stmt->copy.target);
}

static void pad_copy(Build *build, const Paddings *paddings, Stmt *stmt) {
    Copy *copy = &stmt->copy;
    bool has_index_tiles = (view_uses(copy->source) | view_uses(copy->target)) & USES_ELEMENT;
    if (!in_registers(copy->source) && !in_registers(copy->target) && !has_index_tiles) {
        pad_between_memories(build, stmt);
        return;
    }
    copy->source = pad_view(build, paddings, copy->source);
    copy->target = pad_view(build, paddings, copy->target);
}

// Its COORDs get the larger ranges.
static void pad_map(Exprs *x, Elementwise *map) {
    Expr *extents[MAX_RANK], *coords[MAX_RANK];
    coords_of(x, SHAPE(map->tile), extents, coords);
    map->value = expr_at(x, map->value, coords);
}

// Padding along the mode must not count, so it becomes the operation's identity. In a scan it comes last anyway.
static void pad_reduction(Rewriter *r, Reduction *reduction, bool scans) {
    Exprs *x = r->x;
    Tensor *tile = reduction->source->tensor;
    Expr *length = reduction->source->extents[reduction->mode], *extents[MAX_RANK], *coords[MAX_RANK];
    if (scans || length == tile->extents[reduction->mode]) {
        reduction->source = pad_view(r->build, r->user, reduction->source);
        return;
    }
    Tensor *masked = new_tile(r, SPACE_REGISTER, tile->type, SHAPE(tile), NULL);
    coords_of(x, SHAPE(tile), extents, coords);
    Expr *is_inside = expr_binary(x, EXPR_LT, coords[reduction->mode], length);
    add_map(r, masked, expr_select(x, is_inside, element_of(x, tile), identity_of(x, reduction->op, tile->type)));
    reduction->source = whole(r, masked);
}

static void pad_statement(Rewriter *r, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_COPY: pad_copy(r->build, r->user, stmt); break;
    case STMT_MAP:
        if (stmt->map.tile->is_padded) pad_map(r->x, &stmt->map);
        break;
    case STMT_REDUCE:
    case STMT_SCAN: pad_reduction(r, &stmt->reduction, stmt->kind == STMT_SCAN); break;
    case STMT_ATOMIC:
        stmt->atomic.operand = pad_view(r->build, r->user, stmt->atomic.operand);
        stmt->atomic.target = pad_view(r->build, r->user, stmt->atomic.target);
        break;
    case STMT_MMA: // the shapes of these two are fixed
    case STMT_PRINT:
    case STMT_EXTRACT:
    case STMT_ARRIVE:
    case STEERING_KINDS: break;
    }
    keep(r, stmt);
}

void pad_tiles(Build *build) {
    Paddings paddings = choose_for_registers(build);
    FOR_EACH (each, build->kernel->tensors) {
        Tensor *tile = *each;
        if (tile->space != SPACE_REGISTER || !tile->team) continue;
        Shape shape = padded(&paddings, SHAPE(tile));
        tile->is_padded = !shapes_equal(shape, SHAPE(tile));
        for (int mode = 0; mode < shape.rank; mode++) tile->extents[mode] = expr_int(build->x, shape.extents[mode]);
    }
    rewrite_kernel(build, pad_statement, &paddings);
}
