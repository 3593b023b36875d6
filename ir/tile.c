// Constructors of the tile IR, and the index arithmetic of its tensors and views.
#include "ir/tile.h"

#include "ir/scalar/integer.h"

enum { SCRATCH_ALIGNMENT = 16 };

Tensor *tensor_new(Kernel *kernel, Space space, Type type, int rank, const int64_t *extents, Span span) {
    Tensor *tensor = NEW(kernel->ctx, Tensor);
    *tensor = (Tensor){.span = span, .id = kernel->tensors.count, .space = space, .type = type, .rank = rank};
    for (int mode = 0; extents && mode < rank; mode++) tensor->extents[mode] = expr_int(kernel->exprs, extents[mode]);
    PUSH(kernel->ctx, kernel->tensors, tensor);
    return tensor;
}

static int64_t product(int rank, Expr *const *extents) {
    int64_t size = 1;
    for (int mode = 0; mode < rank; mode++) size *= extents[mode]->value;
    return size;
}

int64_t tensor_size(const Tensor *tensor) {
    return product(tensor->rank, tensor->extents);
}

bool views_equal(const View *a, const View *b) {
    bool is_equal = a->tensor == b->tensor && a->type == b->type && a->rank == b->rank && a->bit == b->bit &&
                    a->mask == b->mask && a->fill == b->fill;
    for (int mode = 0; is_equal && mode < a->rank; mode++) is_equal = a->extents[mode] == b->extents[mode];
    for (int mode = 0; is_equal && mode < a->tensor->rank; mode++) is_equal = a->index[mode] == b->index[mode];
    return is_equal;
}

unsigned view_uses(const View *view) {
    unsigned uses = view->mask->uses | view->fill->uses | view->bit->uses;
    for (int mode = 0; mode < view->tensor->rank; mode++) uses |= view->index[mode]->uses;
    return uses;
}

int64_t view_size(const View *view) {
    return product(view->rank, view->extents);
}

Expr *tensor_address(Kernel *kernel, const Tensor *tensor) {
    return expr_symbol(kernel->exprs, TYPE_S64, format(kernel->ctx, "%s.address", tensor->name), 0, INT64_C(1) << 60,
                       tensor->role >= ROLE_SCRATCH ? SCRATCH_ALIGNMENT : larger(type_bits(tensor->type) / 8, 1));
}

// Written digit by digit, so that the fields that it leaves alone stay plain terms of the sum.
Expr *swizzle_expr(Exprs *x, const Swizzle *swizzle, Expr *offset) {
    for (; swizzle; swizzle = swizzle->then) {
        int64_t radix = INT64_C(1) << swizzle->bits, lower = INT64_C(1) << swizzle->base;
        int64_t upper = lower << (swizzle->shift < 0 ? -swizzle->shift : swizzle->shift);
        int64_t changed = swizzle->shift < 0 ? upper : lower, read = swizzle->shift < 0 ? lower : upper;
        Expr *key = expr_digit(x, offset, read, radix);
        if (expr_is(key, 0)) continue;
        Expr *field = expr_binary(x, EXPR_XOR, expr_digit(x, offset, changed, radix), key);
        Expr *below = expr_add_scaled(x, expr_mod(x, offset, changed), field, changed);
        offset = expr_add_scaled(x, below, expr_div(x, offset, changed * radix), changed * radix);
    }
    return offset;
}

// Adds the layout's value at index / *place to the sum.
static Expr *add_leaves(Exprs *x, Expr *sum, const Layout *layout, Expr *index, int64_t *place, int64_t size) {
    for (int mode = 0; mode < layout->rank; mode++) sum = add_leaves(x, sum, layout->modes[mode], index, place, size);
    if (layout->rank || layout->extent == 1) return sum;
    int64_t below = *place;
    *place *= layout->extent;
    if (layout->stride == 0) return sum;
    Expr *digit = expr_div(x, index, below);
    return expr_add_scaled(x, sum, *place == size ? digit : expr_mod(x, digit, layout->extent), layout->stride);
}

static Expr *add_layout(Exprs *x, Expr *sum, const Layout *layout, Expr *index) {
    int64_t place = 1;
    return add_leaves(x, sum, layout, index, &place, layout_size(layout));
}

Expr *layout_expr(Exprs *x, const Layout *layout, Expr *index) {
    index = swizzle_expr(x, layout->index_swizzle, index);
    return swizzle_expr(x, layout->swizzle, add_layout(x, expr_int(x, 0), layout, index));
}

Expr *tensor_offset(Exprs *x, const Tensor *tensor, Expr *const *index) {
    if (tensor->space == SPACE_SHARED && tensor->rank == 1) return layout_expr(x, tensor->layout, index[0]);
    Expr *offset = expr_int(x, 0);
    for (int mode = 0; mode < tensor->rank; mode++)
        offset = tensor->space == SPACE_GLOBAL
                     ? expr_add(x, offset, expr_binary(x, EXPR_MUL, index[mode], tensor->strides[mode]))
                     : add_layout(x, offset, layout_mode(tensor->layout, mode), index[mode]);
    return tensor->space == SPACE_GLOBAL ? offset : swizzle_expr(x, tensor->layout->swizzle, offset);
}

Stmt *stmt_new(Kernel *kernel, StmtKind kind, Span span) {
    Stmt *stmt = NEW(kernel->ctx, Stmt);
    stmt->kind = kind;
    stmt->span = span;
    return stmt;
}

View *view_whole(Kernel *kernel, Tensor *tensor) {
    Exprs *x = kernel->exprs;
    View *view = NEW(kernel->ctx, View);
    *view = (View){.tensor = tensor,
                   .type = tensor->type,
                   .rank = tensor->rank,
                   .bit = expr_int(x, 0),
                   .mask = expr_bool(x, true),
                   .fill = expr_const(x, tensor->type, 0)};
    for (int mode = 0; mode < tensor->rank; mode++) {
        view->extents[mode] = tensor->extents[mode];
        view->index[mode] = expr_coord(x, mode, tensor->extents[mode]->high);
    }
    return view;
}

bool view_is_whole(const View *view) {
    const Tensor *tensor = view->tensor;
    if (view->rank != tensor->rank || view->type != tensor->type || !expr_is(view->mask, 1)) return false;
    for (int mode = 0; mode < view->rank; mode++) {
        Expr *index = view->index[mode];
        bool same =
            expr_is(view->extents[mode], 1) ? expr_is(index, 0) : index->op == EXPR_COORD && index->value == mode;
        if (!same || view->extents[mode] != tensor->extents[mode]) return false;
    }
    return true;
}

View *view_through(Kernel *kernel, const View *view, int rank, Expr *const *extents, Expr *const *coords) {
    Exprs *x = kernel->exprs;
    View *result = NEW(kernel->ctx, View);
    *result = (View){.tensor = view->tensor,
                     .type = view->type,
                     .rank = rank,
                     .fill = view->fill,
                     .is_streamed = view->is_streamed,
                     .is_vectored = view->is_vectored,
                     .may_repeat = view->may_repeat,
                     .has_fill = view->has_fill,
                     .picks = view->picks};
    for (int mode = 0; mode < rank; mode++) result->extents[mode] = extents[mode];
    for (int mode = 0; mode < view->tensor->rank; mode++) result->index[mode] = expr_at(x, view->index[mode], coords);
    result->bit = expr_at(x, view->bit, coords);
    result->mask = expr_at(x, view->mask, coords);
    for (int mode = 0; mode < view->rank; mode++)
        result->mask = expr_and(x, result->mask, expr_within(x, coords[mode], view->extents[mode]));
    return result;
}

static int64_t most_blocks(const Kernel *kernel, int axis) {
    int64_t limit = axis == 0 ? INT32_MAX : UINT16_MAX;
    return kernel->grid[axis] ? smaller(kernel->grid[axis]->high, limit) : limit;
}

Expr *kernel_cluster(Kernel *kernel, int axis) {
    static const char *const blocks[] = {"%ctaid.x", "%ctaid.y", "%ctaid.z"};
    static const char *const clusters[] = {"%clusterid.x", "%clusterid.y", "%clusterid.z"};
    int64_t size = larger(kernel->cluster[axis], 1);
    return expr_special(kernel->exprs, (size > 1 ? clusters : blocks)[axis], 0, (most_blocks(kernel, axis) - 1) / size,
                        0);
}

Expr *kernel_cluster_rank(Kernel *kernel, int axis) {
    static const char *const ranks[] = {"%cluster_ctaid.x", "%cluster_ctaid.y", "%cluster_ctaid.z"};
    return expr_special(kernel->exprs, ranks[axis], 0, larger(kernel->cluster[axis], 1) - 1, USES_CLUSTER_RANK);
}

Expr *kernel_block(Kernel *kernel, int axis) {
    return expr_add_scaled(kernel->exprs, kernel_cluster_rank(kernel, axis), kernel_cluster(kernel, axis),
                           larger(kernel->cluster[axis], 1));
}
