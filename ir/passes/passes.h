// From a folded program to the thread IR.
#ifndef TL_IR_PASSES_PASSES_H
#define TL_IR_PASSES_PASSES_H

#include "ir/fold/fold.h"
#include "ir/passes/explain.h"
#include "ir/passes/target.h"
#include "ir/thread.h"

// If `explanation` is not NULL, every choice is written to it.
Module *compile_kernels(Context *ctx, Program *program, TargetRequest request, Explanation *explanation);

#endif
