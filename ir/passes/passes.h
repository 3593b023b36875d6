// The table of passes, which make every choice that the source leaves open.
#ifndef TL_IR_PASSES_PASSES_H
#define TL_IR_PASSES_PASSES_H

#include "ir/plan/build.h"

const char *pass_name(int index);               // in the order that they run; NULL past the last
int pass_named(Context *ctx, const char *name); // fails if there is none
int pass_count(void);

// Runs the first `count` passes. If it `verifies`, the IR is checked before the first and after each.
void run_passes(Build *build, int count, bool verifies);

#endif
