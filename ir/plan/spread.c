#include "ir/plan/spread.h"

typedef struct Spreading {
    Shape shape;
    int64_t taken[MAX_RANK]; // how much of each mode the digits so far cover
    Digits threads, values;
} Spreading;

static Spreading start_spreading(Shape shape) {
    Spreading spreading = {.shape = shape};
    for (int mode = 0; mode < shape.rank; mode++) spreading.taken[mode] = 1;
    return spreading;
}

static int64_t left_in(const Spreading *s, int mode) {
    return s->shape.extents[mode] / s->taken[mode];
}

static void take(Spreading *s, Digits *digits, int mode, int64_t extent) {
    digits_add(digits, extent, s->taken[mode] * shape_stride(&s->shape, mode));
    s->taken[mode] *= extent;
}

static int64_t largest_divisor(int64_t number, int64_t limit) {
    int64_t divisor = smaller(number, limit);
    while (number % divisor) divisor--;
    return divisor;
}

// The modes, starting with `first` and then from the last down.
static int nth_mode(int rank, int first, int n) {
    return n == 0 ? first : rank - n <= first ? rank - n - 1 : rank - n;
}

static const Layout *finish(Context *ctx, Spreading *s, int first, int threads, int from) {
    int rank = s->shape.rank;
    // A warp is wide enough to coalesce, and a row that stays in one is reduced without shared memory.
    if (from == 0 && WARP_THREADS % digits_size(&s->threads) == 0)
        take(s, &s->threads, first, common_divisor(left_in(s, first), WARP_THREADS / digits_size(&s->threads)));
    for (int pass = 0; pass < 2; pass++)
        for (int n = 1; n < rank + !from; n++) {
            int mode = nth_mode(rank, first, n % rank);
            int64_t idle = threads / digits_size(&s->threads);
            take(s, &s->threads, mode, (pass ? largest_divisor : common_divisor)(left_in(s, mode), idle));
        }
    for (int n = 0; n < rank; n++) take(s, &s->values, nth_mode(rank, first, n), left_in(s, nth_mode(rank, first, n)));
    return layout_from_digits(ctx, &s->threads, &s->values);
}

const Layout *spread_evenly(Context *ctx, Shape shape, int threads, Vectorization vectors, Vectorization second) {
    Spreading s = start_spreading(shape);
    if (shape.rank == 0) return layout_from_digits(ctx, &s.threads, &s.values);
    if (vectors.mode < 0) vectors = (Vectorization){shape.rank - 1, vectors.width};
    int64_t size = shape_size(&shape), width = common_divisor(vectors.width, shape.extents[vectors.mode]);
    // A tile too small to give every thread a vector is shared more finely, down to a quarter of one.
    while (width > 1 && size < width * threads && width * 4 > vectors.width) width /= 2;
    take(&s, &s.values, vectors.mode, width);
    if (second.mode >= 0 && second.mode != vectors.mode) {
        int64_t across = common_divisor(second.width, shape.extents[second.mode]);
        while (across > 1 && size < width * across * threads) across /= 2;
        take(&s, &s.values, second.mode, across);
        take(&s, &s.threads, vectors.mode, common_divisor(left_in(&s, vectors.mode), 4));
        take(&s, &s.threads, second.mode, common_divisor(left_in(&s, second.mode), 8));
    }
    return finish(ctx, &s, vectors.mode, threads, 0);
}

const Layout *spread_within_warps(Context *ctx, Shape shape, int threads, int mode) {
    Spreading s = start_spreading(shape);
    int64_t lanes = common_divisor(shape.extents[mode], WARP_THREADS);
    take(&s, &s.values, mode, shape.extents[mode] / lanes);
    take(&s, &s.threads, mode, lanes);
    return finish(ctx, &s, mode, threads, 1);
}

// Adds values until the digits cover 0..size once. NULL if they overlap or leave a gap that nothing fills.
static const Layout *complete(Context *ctx, const Digits *threads, Digits *values, int64_t size) {
    int given = values->count, unused = given;
    FOR_EACH (digit, *threads) unused += digit->stride != 0;
    for (int64_t covered = 1; covered < size;) {
        Digit next = {1, 0, size};
        for (int i = 0; i < threads->count + given; i++) {
            Digit digit = i < given ? values->items[i] : threads->items[i - given];
            if (digit.stride >= covered && digit.stride < next.stride) next = digit;
        }
        if (next.stride % covered || size % (next.stride * next.radix)) return NULL;
        digits_add(values, next.stride / covered, covered);
        unused -= next.radix > 1;
        covered = next.stride * next.radix;
    }
    return unused == 0 && digits_size(values) <= MAX_THREAD_VALUES ? layout_from_digits(ctx, threads, values) : NULL;
}

static int64_t coordinate_or_zero(void *coords, Expr *leaf) {
    return leaf->op == EXPR_COORD ? ((int64_t *)coords)[leaf->value] : 0;
}

// How far the tensor's index moves, either way, from the view's index 0 to `index`.
static int64_t distance(Build *build, const View *view, int64_t index) {
    int64_t coords[MAX_RANK], origin[MAX_RANK] = {0}, moved = 0;
    for (int mode = 0; mode < view->rank; index /= view->extents[mode++]->value)
        coords[mode] = index % view->extents[mode]->value;
    for (int mode = view->tensor->rank - 1; mode >= 0; mode--)
        moved =
            wrapping_add(wrapping_multiply(moved, view->tensor->extents[mode]->value),
                         wrapping_add(expr_evaluate(build->x, view->index[mode], coordinate_or_zero, coords),
                                      wrapping_multiply(
                                          expr_evaluate(build->x, view->index[mode], coordinate_or_zero, origin), -1)));
    int64_t size = tensor_size(view->tensor);
    return moved <= -size || moved >= size ? 0 : moved < 0 ? -moved : moved;
}

// The reverse, along one mode of the view, or 0.
static int64_t index_at_distance(Build *build, const View *view, int64_t wanted) {
    Shape shape = SHAPE(view);
    for (int mode = 0; mode < shape.rank && wanted; mode++)
        for (int64_t step = 1; step < shape.extents[mode]; step++) {
            int64_t index = step * shape_stride(&shape, mode);
            if (shape.extents[mode] % step == 0 && distance(build, view, index) == wanted) return index;
        }
    return 0;
}

static const Layout *carry(const Share *share, const View *view, int64_t (*move)(Build *, const View *, int64_t),
                           int64_t size) {
    if (view_is_whole(view)) return share->layout;
    if (share->layout->swizzle) return NULL;
    Digits threads = {0}, values = {0};
    FOR_EACH (digit, share->threads) digits_add(&threads, digit->radix, move(share->build, view, digit->stride));
    FOR_EACH (digit, share->values) {
        int64_t stride = move(share->build, view, digit->stride);
        if (stride) digits_add(&values, digit->radix, stride);
    }
    const Layout *layout = complete(share->build->ctx, &threads, &values, size);
    const Swizzle *swizzle = share->layout->index_swizzle;
    return layout && swizzle ? layout_index_swizzled(share->build->ctx, layout, swizzle) : layout;
}

const Layout *spread_to_tensor(const Share *share, const View *view) {
    return carry(share, view, distance, tensor_size(view->tensor));
}

const Layout *spread_to_view(const Share *share, const View *view) {
    return carry(share, view, index_at_distance, view_size(view));
}

bool same_thread_values(Context *ctx, const Layout *a, const Layout *b) {
    return a == b || (layout_size(a->modes[0]) == layout_size(b->modes[0]) && layout_equal(ctx, a, b));
}

int view_mode_along(Build *build, const View *view, int tensor_mode) {
    int best = -1;
    for (int mode = 0; mode < view->rank; mode++) {
        int64_t coords[MAX_RANK] = {0};
        int64_t start = expr_evaluate(build->x, view->index[tensor_mode], coordinate_or_zero, coords);
        // A bitcast to a narrower type takes several steps to reach the next element.
        coords[mode] = mode == view->rank - 1 ? larger(type_bits(view->tensor->type) / type_bits(view->type), 1) : 1;
        int64_t step = wrapping_add(expr_evaluate(build->x, view->index[tensor_mode], coordinate_or_zero, coords),
                                    wrapping_multiply(start, -1));
        if (step == larger(type_bits(view->type) / type_bits(view->tensor->type), 1)) best = mode;
    }
    return best;
}

int view_contiguous_mode(Build *build, const View *view) {
    const Tensor *tensor = view->tensor;
    for (int mode = tensor->rank - 1; mode >= 0; mode--) {
        bool is_contiguous = tensor->space == SPACE_GLOBAL && expr_is(tensor->strides[mode], 1);
        if (tensor->space == SPACE_SHARED && tensor->layout && tensor->extents[mode]->value > 1)
            is_contiguous = tensor->rank == 1 || layout_at(layout_mode(tensor->layout, mode), 1) == 1;
        int along = is_contiguous ? view_mode_along(build, view, mode) : -1;
        if (along >= 0) return along;
    }
    return -1;
}
