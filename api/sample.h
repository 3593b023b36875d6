// Host tensors made to order: laid out as a kernel declares them, converted from other arrays, or filled at random.
#ifndef TL_API_SAMPLE_H
#define TL_API_SAMPLE_H

#include "runtime/tl.h"

// Gives `tensor` zeroed memory, aligned to 256 bytes, that the caller frees.
TlError *tensor_allocate(TlArgument *tensor);

// Copies by coordinates between tensors of one shape, as element_convert does. Returns the row-major index of the
// first element that is beyond the new type's range, or -1.
int64_t tensor_convert(const TlArgument *to, const TlArgument *from);

// The same numbers each time. Floats are about normal. Integers of 16 bits or more may be indices, so they are all
// `wide_integer`.
void tensor_randomize(const TlArgument *tensor, uint64_t seed, uint64_t wide_integer);

// Appends a value for each extent that neither `arguments` nor `extents` gives: one power of two, as large as keeps
// the tensors within 128 MiB. `extents` has room for MAX_SYMBOLS more.
void choose_extents(const TlKernel *kernel, const TlArgument *arguments, TlExtent *extents, int *extent_count);

#endif
