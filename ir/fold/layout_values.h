// What the layout builtins share with ir/fold/layout_values.c, beside what builtin.h declares.
#ifndef TL_IR_FOLD_LAYOUT_VALUES_H
#define TL_IR_FOLD_LAYOUT_VALUES_H

#include "ir/fold/builtin.h"

// A layout is one tiler for the whole. A tuple or `[a, b]` goes by mode, and `_` is NULL.
const Tiler *value_as_tiler(Context *ctx, Value value);
const Layout *value_as_order(Context *ctx, Value order); // a tuple of numbers, as the strides of a layout

typedef enum LayoutPart { PART_SHAPE, PART_STRIDE } LayoutPart;
Value layout_part_value(Context *ctx, const Layout *layout, LayoutPart part);
Value integers_value(Context *ctx, int64_t count, const int64_t *integers); // a tuple

#endif
