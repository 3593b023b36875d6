// Rewrites reductions and scans so that each crosses only the lanes of a warp. What other warps hold arrives through
// shared memory, after each warp has made it as small as it can.
#include "ir/passes/convert.h"

#include "ir/plan/spread.h"

static bool is_far(const Share *share, Digit digit, int mode) {
    return digit_mode(&share->shape, digit) == mode && !is_lane_bit(share, digit);
}

static int64_t far_threads(const Share *share, int mode) {
    int64_t count = 1;
    FOR_EACH (digit, share->threads)
        if (is_far(share, *digit, mode)) count *= digit->radix;
    return count;
}

// The layout of what is left when each warp has reduced its part of `mode`, which then has extent `parts`. With
// `gathered`, each thread has all the parts; without, its own.
static const Layout *partial_layout(const Share *share, int mode, int64_t parts, bool gathered) {
    Shape shape = share->shape;
    shape.extents[mode] = parts;
    Digits digits[2] = {{0}, {0}};
    int64_t part_stride = shape_stride(&shape, mode);
    if (gathered) digits_add(&digits[1], parts, part_stride);
    for (int side = 0; side < 2; side++)
        FOR_EACH (digit, *(side ? &share->values : &share->threads)) {
            int along = digit_mode(&share->shape, *digit);
            int64_t stride = 0;
            if (along >= 0 && along != mode)
                stride = digit->stride / shape_stride(&share->shape, along) * shape_stride(&shape, along);
            if (!side && !gathered && is_far(share, *digit, mode)) {
                stride = part_stride;
                part_stride *= digit->radix;
            }
            if (stride || !side) digits_add(&digits[side], digit->radix, stride);
        }
    return layout_from_digits(share->build->ctx, &digits[0], &digits[1]);
}

static Tensor *emit_like(Rewriter *r, const Stmt *stmt, Tensor *source, Shape shape, const Layout *layout) {
    Stmt *step = stmt_duplicate(r->build->ctx, stmt);
    step->reduction.source = whole(r, source);
    step->reduction.result = new_tile(r, SPACE_REGISTER, stmt->reduction.result->type, shape, layout);
    keep(r, step);
    return step->reduction.result;
}

// The length of the runs along `mode` that lie within one warp.
static int64_t run_within_warp(const Share *share, int mode) {
    int64_t stride = shape_stride(&share->shape, mode + 1);
    FOR_EACH (digit, share->threads)
        if (is_far(share, *digit, mode)) stride = smaller(stride, digit->stride);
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

// Each warp scans its own runs, and only their totals go through shared memory.
static void scan_across_warps(Rewriter *r, Stmt *scan, int64_t run) {
    Build *build = r->build;
    Exprs *x = build->x;
    Tensor *source = scan->reduction.source->tensor;
    Shape shape = SHAPE(source);
    int mode = scan->reduction.mode;
    for (int i = shape.rank++; i > mode; i--) shape.extents[i] = shape.extents[i - 1];
    shape.extents[mode] = run;
    shape.extents[mode + 1] /= run;
    Tensor *runs = converted(r, reshaped(r, source, shape), source->layout);
    Expr *own = element_of(build->x, emit_like(r, scan, runs, shape, runs->layout));

    Stmt step = *scan;
    step.kind = STMT_REDUCE;
    shape.extents[mode] = 1;
    Tensor *totals = emit_like(r, &step, runs, shape, partial_layout(share_of(build, runs), mode, 1, false));
    const Layout *by_lanes = spread_within_warps(build->ctx, shape, runs->team->threads, mode + 1);
    View *earlier = view_slice(build->x, whole(r, totals), mode + 1, expr_int(x, -1), shape.extents[mode + 1]);
    earlier->fill = identity_of(x, scan->reduction.op, source->type);
    Tensor *terms = converted(r, earlier, by_lanes);
    step = *scan;
    step.reduction.mode++;
    Expr *before = element_of(build->x, emit_like(r, &step, terms, shape, by_lanes));

    Stmt *join = make(r, STMT_MAP);
    join->map.tile = new_tile(r, SPACE_REGISTER, source->type, SHAPE(runs), runs->layout);
    join->map.value = expr_binary(x, scan->reduction.op, before, own);
    convert_statement(r, join);
    emit_converting_copy(r, reshaped(r, join->map.tile, SHAPE(source)), whole(r, scan->reduction.result));
}

void convert_reduction(Rewriter *r, Stmt *stmt) {
    Build *build = r->build;
    Tensor *source = stmt->reduction.source->tensor;
    const Share *share = share_of(build, source);
    bool scans = stmt->kind == STMT_SCAN;
    if (scans && share_is_separable(share) && source->rank < MAX_RANK && far_threads(share, stmt->reduction.mode) > 1 &&
        run_within_warp(share, stmt->reduction.mode) > 1) {
        scan_across_warps(r, stmt, run_within_warp(share, stmt->reduction.mode));
        return;
    }
    if (!share_is_separable(share) || (scans && far_threads(share, stmt->reduction.mode) > 1)) {
        source = converted(r, stmt->reduction.source,
                           spread_within_warps(build->ctx, share->shape, share->team->threads, stmt->reduction.mode));
        share = share_of(build, source);
    }
    Shape shape = share->shape;
    int64_t parts = far_threads(share, stmt->reduction.mode);
    if (!scans) shape.extents[stmt->reduction.mode] = parts;
    Tensor *result = emit_like(r, stmt, source, shape,
                               scans ? source->layout : partial_layout(share, stmt->reduction.mode, parts, false));
    if (parts > 1) {
        Rewriter via = *r;
        via.purpose = "a reduction across warps";
        Tensor *buffer = add_copy_of(&via, whole(r, result), SPACE_SHARED, NULL);
        Tensor *all = add_copy_of(&via, whole(r, buffer), SPACE_REGISTER,
                                  partial_layout(share, stmt->reduction.mode, parts, true));
        result = emit_like(r, stmt, all, SHAPE(stmt->reduction.result),
                           partial_layout(share, stmt->reduction.mode, 1, true));
    }
    emit_converting_copy(r, whole(r, result), whole(r, stmt->reduction.result));
}
