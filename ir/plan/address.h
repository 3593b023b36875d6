// Where a view's elements lie in memory, and what may be assumed about that.
#ifndef TL_IR_PLAN_ADDRESS_H
#define TL_IR_PLAN_ADDRESS_H

#include "ir/plan/build.h"

// In the view's COORDs. An element starts `bits` past byte `bytes`, which for shared memory counts from its stage.
typedef struct Addressing {
    const View *view;
    Expr *bytes, *bits, *mask;
} Addressing;

// The byte in which the element at these coordinates starts.
static inline Expr *byte_at(Exprs *x, const Addressing *at, Expr *const *coords) {
    return expr_add(x, expr_at(x, at->bytes, coords), expr_div(x, expr_at(x, at->bits, coords), 8));
}

// What is known of a global tensor. From ALIGNED_PITCHES on, its address and pitches are multiples of 16 bytes, and its
// extents and pitches are small enough for 32 bits. With ALIGNED_ROWS the length of a row is such a multiple too.
// ROWS_OF_WORDS and ROWS_OF_PAIRS are like ALIGNED_ROWS, but for multiples of 4 and of 8 bytes.
typedef enum Alignment { UNALIGNED, ALIGNED_PITCHES, ALIGNED_ROWS, ROWS_OF_WORDS, ROWS_OF_PAIRS } Alignment;
Addressing addressing_of(Build *build, const View *view, Alignment alignment);
Expr *addressing_condition(Build *build, const View *view, Alignment alignment); // under which that holds
Expr *aligned_condition(Build *build, const Tensor *tensor, Alignment alignment);
Expr *assuming_aligned(Build *build, const Tensor *tensor, Alignment alignment, Expr *expr);
// With the multiples that the entry relies on anyway, so that `(row * N + column) / 4` is seen to be shared.
Expr *assuming_entry_condition(Build *build, Expr *expr);

// For one condition of a mask: the sum that it bounds, if that is linear in the coordinates. Else NULL.
Expr *straight_edge(Exprs *x, Expr *condition);
// Such a condition at the corner of a shape where it is least likely to be as `wanted`. NULL for any other condition.
Expr *at_worst_corner(Exprs *x, Expr *condition, Shape shape, bool wanted);
// A condition on scalars under which `condition` has the value `wanted` at every coordinate. NULL if none is known.
Expr *is_throughout(Exprs *x, Expr *condition, bool wanted, Shape shape);

// Whether a tensor is a vector of a run-time length that no matrix of the kernel shares, as a bias would.
bool is_lone_vector(const Kernel *kernel, const Tensor *tensor);

// The view as if its global tensor's rows went on to a multiple of 16 bytes. *left counts the elements from each to the
// true end of its row. NULL if the view's mask has no such edge.
View *view_with_padded_rows(Build *build, const View *view, Expr **left);

// The hardware swizzles addresses itself for TMA and wgmma. This is the row, in bytes, of the swizzle that a shared
// tile has: 32, 64, 128, or 16 for none; 0 if the hardware lacks it.
int hardware_swizzle(const Tensor *tensor);
Expr *unswizzled_bits(Build *build, const View *view); // from the start of the stage

// Rows of the widest swizzle that divides the extent of `mode`, which is contiguous.
const Layout *standard_layout(Context *ctx, const Tensor *tensor, int mode, bool for_descriptors);
// Rows of `row` elements of `mode`, `pitch` apart, each other mode row-major, and then the next part of `mode`.
const Layout *layout_in_rows(Context *ctx, const Tensor *tensor, int mode, int64_t row, int64_t pitch);
// The mode of a shared tile along which its copies to and from global memory are contiguous, or -1.
int mode_contiguous_in_global(Build *build, const Tensor *tensor);

int first_contiguous_mode(Build *build, const Tensor *tile); // the one that inference tries first

// Whether two views of one tensor surely share no element. If `loop` is not NULL, the first was used in an earlier
// iteration of it.
bool views_are_disjoint(Build *build, const View *first, const View *second, const Stmt *loop);

#endif
