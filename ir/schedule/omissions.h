// For `explain`: why a schedule does without the rewrites that one might expect of its kernel.
#ifndef TL_IR_SCHEDULE_OMISSIONS_H
#define TL_IR_SCHEDULE_OMISSIONS_H

#include "ir/schedule/options.h"
#include "lang/text.h"

// One line for each reason, like `no roles, overlap: WHY`. The kernel is as folded.
void print_omissions(Text *text, const Kernel *kernel, const Device *device, const Schedule *schedule);

#endif
