// Takes each kernel of a program through the middle end, once for each of its variants.
#ifndef TL_API_VARIANTS_H
#define TL_API_VARIANTS_H

#include "api/target.h"
#include "ir/explain/explain.h"
#include "ir/fold/fold.h"

// If `explanation` is not NULL, every choice is written to it.
Module *compile_kernels(Program *program, TargetRequest request, Explanation *explanation);

// The tile IR of each kernel's first variant, after the pass of this name. With no name it is as the folder leaves it.
// With `is_general` it is that of the variant that takes any arguments, which is the first where there is only one.
const char *dump_kernels(Program *program, TargetRequest request, const char *pass, bool is_general);

#endif
