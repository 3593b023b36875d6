// Whether strided tensors share memory. Slices of one buffer that only interleave do not.
#ifndef TL_RUNTIME_OVERLAP_H
#define TL_RUNTIME_OVERLAP_H

#include "runtime/tl.h"

// The tensors are not empty, have no negative stride, and span less than 2^52 bytes. Strides so tangled that a
// bounded search cannot tell count as overlapping.
bool tensors_overlap(const TlArgument *a, const TlArgument *b);
bool tensor_overlaps_itself(const TlArgument *tensor);

#endif
