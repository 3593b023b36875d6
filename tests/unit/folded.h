// Kernels as the folder leaves them, for tests of what works on the tile IR.
#ifndef TL_TESTS_UNIT_FOLDED_H
#define TL_TESTS_UNIT_FOLDED_H

#include "ir/tile/walk.h"

Kernel *folded_kernel(Context *ctx, const char *source);   // the first, linked; an error fails the test
Stmt *nth_statement(Kernel *kernel, StmtKind kind, int n); // of that kind, from 0, in source order
Tensor *tensor_named(const Kernel *kernel, const char *name);
const char *kernel_text(const Kernel *kernel);

#endif
