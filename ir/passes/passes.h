// From a folded program to the thread IR.
#ifndef TL_IR_PASSES_PASSES_H
#define TL_IR_PASSES_PASSES_H

#include "ir/fold/fold.h"
#include "ir/passes/explain.h"
#include "ir/thread.h"

// `arch` is as in "sm_80", or NULL for the lowest from sm_80 on that has what the kernels name. If `explanation` is not
// NULL, every choice is written to it.
Module *compile_kernels(Context *ctx, Program *program, const char *arch, Explanation *explanation);

#endif
