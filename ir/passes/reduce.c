// Rewrites reductions and scans so that each crosses only the lanes of a warp. What other warps hold arrives through
// shared memory, after each warp has made it as small as it can.
#include "ir/passes/convert.h"

#include "ir/plan/spread.h"

// Whether this digit of the thread's number moves along the mode, to a thread that no butterfly shuffle reaches.
static bool crosses_warps(const Share *share, Digit digit, int mode) {
    return digit_mode(&share->shape, digit) == mode && !is_lane_bit(share, digit);
}

// Into how many parts those digits cut each line along the mode.
static int64_t warps_along(const Share *share, int mode) {
    int64_t count = 1;
    FOR_EACH (digit, share->threads)
        if (crosses_warps(share, *digit, mode)) count *= digit->radix;
    return count;
}

// A digit's stride once `mode` has been reduced and the tile has the given shape. Along that mode it is 0.
static int64_t stride_after(const Share *share, Digit digit, int mode, const Shape *reduced) {
    int along = digit_mode(&share->shape, digit);
    if (along < 0 || along == mode) return 0;
    return digit.stride / shape_stride(&share->shape, along) * shape_stride(reduced, along);
}

typedef enum Parts { OWN_PART, ALL_PARTS } Parts;

// The layout of what is left when each warp has reduced its part of `mode`, which then has extent `parts`. Each thread
// holds its own warp's part, or all of them.
static const Layout *partial_layout(const Share *share, int mode, int64_t parts, Parts held) {
    Shape reduced = share->shape;
    reduced.extents[mode] = parts;
    int64_t part_stride = shape_stride(&reduced, mode);
    Digits threads = {0}, values = {0};
    if (held == ALL_PARTS) digits_add(&values, parts, part_stride);
    FOR_EACH (digit, share->values) {
        int64_t stride = stride_after(share, *digit, mode, &reduced);
        if (stride) digits_add(&values, digit->radix, stride);
    }
    FOR_EACH (digit, share->threads) {
        bool picks_part = held == OWN_PART && crosses_warps(share, *digit, mode);
        digits_add(&threads, digit->radix, picks_part ? part_stride : stride_after(share, *digit, mode, &reduced));
        if (picks_part) part_stride *= digit->radix;
    }
    return layout_from_digits(share->build->ctx, &threads, &values);
}

// Emits a reduction or scan like `model` but of `source`, and returns its result, a new tile.
static Tensor *emit_step(Rewriter *r, const Stmt *model, Tensor *source, Shape shape, const Layout *layout) {
    Stmt *step = stmt_duplicate(r->build->ctx, model);
    step->reduction.source = whole(r, source);
    step->reduction.result = new_tile(r, SPACE_REGISTER, model->reduction.result->type, shape, layout);
    keep(r, step);
    return step->reduction.result;
}

// The length of the runs along `mode` that lie within one warp.
static int64_t run_within_warp(const Share *share, int mode) {
    int64_t stride = shape_stride(&share->shape, mode + 1);
    FOR_EACH (digit, share->threads)
        if (crosses_warps(share, *digit, mode)) stride = smaller(stride, digit->stride);
    return stride / shape_stride(&share->shape, mode);
}

// A view of `tile` in another shape, with the same colexicographic order.
static View *reshaped(Rewriter *r, Tensor *tile, Shape shape) {
    Exprs *x = r->x;
    Expr *index = expr_int(x, 0), *coords[MAX_RANK];
    Shape own = SHAPE(tile);
    for (int mode = 0; mode < shape.rank; mode++)
        index = expr_add_scaled(x, index, expr_coord(x, mode, shape.extents[mode]), shape_stride(&shape, mode));
    for (int mode = 0; mode < own.rank; mode++)
        coords[mode] = expr_digit(x, index, shape_stride(&own, mode), own.extents[mode]);
    return view_at(r->x, whole(r, tile), shape, coords);
}

// Cuts a mode in two: the place within a run, and then which run.
static Shape cut_into_runs(Shape shape, int mode, int64_t run) {
    for (int i = shape.rank++; i > mode; i--) shape.extents[i] = shape.extents[i - 1];
    shape.extents[mode] = run;
    shape.extents[mode + 1] /= run;
    return shape;
}

// Returns a tile that has, for each run, the total of the runs before it.
static Tensor *emit_totals_before(Rewriter *r, const Stmt *scan, Tensor *runs) {
    Build *build = r->build;
    int mode = scan->reduction.mode, run_mode = mode + 1;
    Shape shape = SHAPE(runs);
    shape.extents[mode] = 1;
    Stmt within_runs = *scan, across_runs = *scan;
    within_runs.kind = STMT_REDUCE;
    across_runs.reduction.mode = run_mode;
    Tensor *totals = emit_step(r, &within_runs, runs, shape, partial_layout(share_of(build, runs), mode, 1, OWN_PART));

    // Shifting the totals by one makes the inclusive scan an exclusive one.
    const Layout *by_lanes = spread_within_warps(build->ctx, shape, runs->team->threads, run_mode);
    View *shifted = view_slice(r->x, whole(r, totals), run_mode, expr_int(r->x, -1), shape.extents[run_mode]);
    shifted->fill = identity_of(r->x, scan->reduction.op, runs->type);
    return emit_step(r, &across_runs, converted(r, shifted, by_lanes), shape, by_lanes);
}

// Each warp scans its own runs, and only their totals go through shared memory.
static void scan_across_warps(Rewriter *r, const Stmt *scan, int64_t run) {
    Exprs *x = r->x;
    const Reduction *whole_scan = &scan->reduction;
    Tensor *source = whole_scan->source->tensor;
    Shape shape = cut_into_runs(SHAPE(source), whole_scan->mode, run);
    Tensor *runs = converted(r, reshaped(r, source, shape), source->layout);
    Expr *within_run = element_of(x, emit_step(r, scan, runs, shape, runs->layout));
    Expr *before_run = element_of(x, emit_totals_before(r, scan, runs));

    Stmt *join = make(r, STMT_MAP);
    join->map.tile = new_tile(r, SPACE_REGISTER, source->type, shape, runs->layout);
    join->map.value = expr_binary(x, whole_scan->op, before_run, within_run);
    convert_statement(r, join);
    emit_converting_copy(r, reshaped(r, join->map.tile, SHAPE(source)), whole(r, whole_scan->result));
}

// A copy of the operand in which each line along the mode lies within one warp.
static Tensor *moved_within_warps(Rewriter *r, const Reduction *reduction) {
    const Tensor *tile = reduction->source->tensor;
    return converted(r, reduction->source,
                     spread_within_warps(r->build->ctx, SHAPE(tile), tile->team->threads, reduction->mode));
}

void convert_scan(Rewriter *r, const Stmt *stmt) {
    const Reduction *scan = &stmt->reduction;
    Tensor *source = scan->source->tensor;
    const Share *share = share_of(r->build, source);
    bool is_separable = share_is_separable(share), has_many_warps = warps_along(share, scan->mode) > 1;
    if (is_separable && has_many_warps && source->rank < MAX_RANK && run_within_warp(share, scan->mode) > 1) {
        scan_across_warps(r, stmt, run_within_warp(share, scan->mode));
        return;
    }
    if (!is_separable || has_many_warps) source = moved_within_warps(r, scan);
    Tensor *result = emit_step(r, stmt, source, SHAPE(source), source->layout);
    emit_converting_copy(r, whole(r, result), whole(r, scan->result));
}

void convert_reduction(Rewriter *r, const Stmt *stmt) {
    const Reduction *reduction = &stmt->reduction;
    int mode = reduction->mode;
    Tensor *source = reduction->source->tensor;
    if (!share_is_separable(share_of(r->build, source))) source = moved_within_warps(r, reduction);
    const Share *share = share_of(r->build, source);
    int64_t parts = warps_along(share, mode);
    Shape shape = share->shape;
    shape.extents[mode] = parts;
    Tensor *result = emit_step(r, stmt, source, shape, partial_layout(share, mode, parts, OWN_PART));
    if (parts > 1) {
        // Every thread reads all the warps' parts, and reduces them by itself.
        Rewriter via = *r;
        via.purpose = "a reduction across warps";
        Tensor *buffer = add_copy_of(&via, whole(r, result), SPACE_SHARED, NULL);
        Tensor *all =
            add_copy_of(&via, whole(r, buffer), SPACE_REGISTER, partial_layout(share, mode, parts, ALL_PARTS));
        result = emit_step(r, stmt, all, SHAPE(reduction->result), partial_layout(share, mode, 1, ALL_PARTS));
    }
    emit_converting_copy(r, whole(r, result), whole(r, reduction->result));
}
