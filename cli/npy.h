// NumPy's .npy files.
#ifndef TL_CLI_NPY_H
#define TL_CLI_NPY_H

#include "runtime/tl.h"

// Describes the array in `bytes`, which it turns to the host's byte order and points into. A Fortran-order array comes
// with column-major strides. `path` is for messages.
TlError *npy_parse(char *bytes, size_t size, const char *path, TlArgument *array);

// The file for a tensor of any layout, in C order. Floats that NumPy lacks become f32, and sub-byte types packed u8.
// The caller frees it; NULL if there is no memory.
char *npy_format(const TlArgument *tensor, size_t *size);

#endif
