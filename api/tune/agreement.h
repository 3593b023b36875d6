// Whether two candidates computed the same tensor, float rounding aside.
#ifndef TL_API_TUNE_AGREEMENT_H
#define TL_API_TUNE_AGREEMENT_H

#include "runtime/tl.h"

// For one output among a kernel's parameters.
double relative_tolerance(const TlParameter *parameters, int count, int output);

// `expected` and `actual` are host copies of `tensor`'s memory, gaps and all.
bool results_agree(const TlArgument *tensor, const void *expected, const void *actual, double tolerance);

#endif
