// The layout algebra. Each operation states its law; where no layout obeys it, the operation fails and names an index
// at which the law breaks. An operation on a swizzled layout acts on the inner layout and keeps the swizzle.
#ifndef TL_IR_LAYOUT_ALGEBRA_H
#define TL_IR_LAYOUT_ALGEBRA_H

#include "ir/layout/layout.h"
#include "lang/type.h"

// What an operation that moves indices about acts on. Fails if the index is swizzled.
const Layout *layout_inner(Context *ctx, const Layout *layout);
// The same function and modes, with a swizzle of the index made one of the offset where it can be.
const Layout *layout_swizzle_moved_out(Context *ctx, const Layout *layout);

// The same function: with no nesting; with as few leaves as can be; and so within each top-level mode.
const Layout *layout_flatten(Context *ctx, const Layout *layout);
const Layout *layout_coalesce(Context *ctx, const Layout *layout);
const Layout *layout_coalesce_modes(Context *ctx, const Layout *layout);
// Coalesced, without the leaves of stride 0.
const Layout *layout_filter(Context *ctx, const Layout *layout);
// Modes [first, end) gathered into one.
const Layout *layout_group(Context *ctx, const Layout *layout, int first, int end);

// R(i) = a(b(i)), and R's shape refines b's. Past its size, a's last leaf runs on.
const Layout *layout_compose(Context *ctx, const Layout *a, const Layout *b);
const Layout *layout_compose_tiler(Context *ctx, const Layout *a, const Tiler *tiler);

// The swizzle S with S(layout(i)) = layout(swizzle(i)), for a layout that takes bits of its index to bits of its
// offset.
const Swizzle *swizzle_through(Context *ctx, const Swizzle *swizzle, const Layout *layout);

// R increases, and its offsets start copies of the layout that do not overlap, as many as fit until `size` is reached.
// It is that of the inner layout, and has no swizzle.
const Layout *layout_complement(Context *ctx, const Layout *layout, int64_t size);
// layout(R(i)) = i for each i in R, which may be small.
const Layout *layout_right_inverse(Context *ctx, const Layout *layout);
// R(layout(i)) = i, but for coordinates of stride 0, which come back as 0.
const Layout *layout_left_inverse(Context *ctx, const Layout *layout);

// How a divide or product by [x,y] arranges the modes of its result.
typedef enum Grouping {
    GROUPING_LOGICAL, // ((tile x, rest x), (tile y, rest y))
    GROUPING_ZIPPED,  // ((tile x, tile y), (rest x, rest y))
    GROUPING_TILED,   // ((tile x, tile y), rest x, rest y)
    GROUPING_FLAT,    // (tile x, tile y, rest x, rest y)
} Grouping;

// compose(layout, (tiler, complement(tiler, size(layout)))): within a tile, then which tile.
const Layout *layout_divide(Context *ctx, const Layout *layout, const Tiler *tiler, Grouping grouping);
// (layout, compose(complement(layout, size(layout) * cosize(tiler)), tiler)): the layout, then which repeat.
const Layout *layout_product(Context *ctx, const Layout *layout, const Tiler *tiler, Grouping grouping);
// The product with like modes joined, as (block, repeat) and as (repeat, block).
const Layout *layout_blocked_product(Context *ctx, const Layout *block, const Layout *repeats);
const Layout *layout_raked_product(Context *ctx, const Layout *block, const Layout *repeats);
// Repeats `block` until it has `shape`. The strides of `order` rank the modes, fastest first; NULL is column-major.
const Layout *layout_tile_to_shape(Context *ctx, const Layout *block, const Layout *shape, const Layout *order);

// The same memory in elements `factor` times wider, and narrower.
const Layout *layout_upcast(Context *ctx, const Layout *layout, int64_t factor);
const Layout *layout_downcast(Context *ctx, const Layout *layout, int64_t factor);

// The standard shared-memory block over (MN, K) whose rows of `bytes` (16: no swizzle, 32, 64 or 128) run along K,
// or along MN. It has 8 such rows.
typedef enum Major { MAJOR_K, MAJOR_MN } Major;
const Layout *layout_standard_swizzled(Context *ctx, Type type, int64_t bytes, Major major);

#endif
