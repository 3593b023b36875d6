// The sizes of arguments at which a kernel's options are weighed.
#ifndef TL_IR_SCHEDULE_SIZES_H
#define TL_IR_SCHEDULE_SIZES_H

#include "ir/schedule/options.h"

typedef struct SizeSample {
    const char *const *names; // of the symbols
    const int64_t *values;    // by draw, then by symbol
    int symbol_count, draw_count;
} SizeSample;

// A program varies the number of rows that it gives a kernel, but seldom their length or the length of a sum. So the
// values of those two, where the kernel has them, divide all sizes into regions.
enum { LENGTH_RANGES = 4, DEPTH_RANGES = 2, REGIONS = LENGTH_RANGES * DEPTH_RANGES };

typedef struct Sizes Sizes;
Sizes *draw_sizes(const Kernel *kernel, const Target *target, bool has_any_rows, int count);
SizeSample size_sample(const Sizes *sizes);
const int64_t *drawn_values(const Sizes *sizes, const Expr *symbol); // by draw

bool has_regions(const Sizes *sizes);
int region_of_draw(const Sizes *sizes, int draw);
Expr *within_regions(const Sizes *sizes, Exprs *x, const bool *is_included); // 1 there, and 0 elsewhere

#endif
