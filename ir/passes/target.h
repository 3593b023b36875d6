// The target that a program is compiled for.
#ifndef TL_IR_PASSES_TARGET_H
#define TL_IR_PASSES_TARGET_H

#include "ir/passes/rewrite.h"

Target target_named(Context *ctx, const char *name);
const char *target_name(Context *ctx, Target target);
// Raises the target to what the kernel names. If it `is_given`, fails there instead.
void meet_needs(const Kernel *kernel, Target *target, bool is_given);

#endif
