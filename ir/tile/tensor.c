// Shapes, and the index arithmetic of tensors.
#include "ir/tile/tensor.h"

#include "ir/scalar/integer.h"

enum { SCRATCH_ALIGNMENT = 16 };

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

bool has_tensor(const Tensors *tensors, const Tensor *tensor) {
    FOR_EACH (each, *tensors)
        if (*each == tensor) return true;
    return false;
}

int64_t tensor_size(const Tensor *tensor) {
    Shape shape = SHAPE(tensor);
    return shape_size(&shape);
}

Expr *tensor_address(Exprs *x, const Tensor *tensor) {
    return expr_symbol(x, TYPE_S64, format(x->ctx, "%s.address", tensor->name), 0, INT64_C(1) << 60,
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
