// How a copy between register tiles is done without shared memory.
#ifndef TL_IR_PASSES_CONVERT_H
#define TL_IR_PASSES_CONVERT_H

#include "ir/passes/share.h"

enum { MAX_SHUFFLE_CHOICES = 4 };

// Where one value comes from: value `which` of `lane`, which is one of a few.
typedef struct Fetch {
    Expr *lane, *which;
    int count, choices[MAX_SHUFFLE_CHOICES];
} Fetch;

// By the values of the side that is a whole tile; of the target, if both are.
typedef struct Move {
    const int *values; // the other side's value in the same thread, or NULL
    const Fetch *fetches;
} Move;

// Whether a butterfly shuffle can exchange along this digit of the thread's number.
bool is_lane_bit(const Share *share, Digit digit);
// Fails, naming both places, unless a tile pinned at `tile->pin_span` has `layout` up to the order of its values.
void require_pinned_layout(Build *build, Tensor *tile, const Layout *layout, Span pin_span);

// Each of these emits what it is given, with whatever conversions that needs.
void convert_statement(Rewriter *r, Stmt *stmt);
void convert_reduction(Rewriter *r, Stmt *stmt); // or scan
void emit_converting_copy(Rewriter *r, const View *source, const View *target);
Tensor *converted(Rewriter *r, const View *source, const Layout *layout); // a new tile with the view's elements

#endif
