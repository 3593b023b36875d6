// Windows: shared tiles that hold rows of a global view at the rows' own misalignment. Whole vectors then move between
// the two wherever a row starts, and only the few elements at its ends move singly.
#ifndef TL_IR_PLAN_WINDOW_H
#define TL_IR_PLAN_WINDOW_H

#include "ir/plan/build.h"

// The values of the knob `windows`.
enum { WINDOWS_NEVER, WINDOWS_IF_MISALIGNED, WINDOWS_ALWAYS };

// A view's mask along one mode. An element is inside if `rest` holds and its coordinate is from `begin` up to `end`.
// All three are in terms of the other coordinates.
typedef struct Interval {
    Expr *begin, *end, *rest;
} Interval;

typedef struct Window {
    // What the window holds: the view itself, or if its rows follow each other in memory, all of them as one row.
    const View *rows;
    int mode; // along which `rows` is contiguous
    Interval inside;
    bool reads_around; // `inside` reaches up to a vector past each end of the view, as far as the tensor's row goes
    int64_t vector;    // in elements
    int64_t unit;      // likewise: what the runs of vectors start and end at multiples of
    Shape shape;       // of the shared tile
    Expr *coords[MAX_RANK]; // in `rows`, of each element of the view
    Expr *when;             // what it assumes of the arguments
} Window;

// Whether a view can have a window, and is large enough to gain by one. Only if `may_assume` is `when` ever not true.
bool plan_window(Exprs *x, const View *view, bool stores, bool may_assume, Window *window);

static inline int64_t window_bytes(const Window *window) {
    return shape_size(&window->shape) * type_bits(window->rows->type) / 8;
}

#endif
