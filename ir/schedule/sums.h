// Loops that carry only sums, whose iterations can therefore run in different blocks.
#ifndef TL_IR_SCHEDULE_SUMS_H
#define TL_IR_SCHEDULE_SUMS_H

#include "ir/tile/walk.h"

// The outermost such loop that may run longest, or NULL. The kernel must be linked.
Stmt *loop_of_sums(Kernel *kernel);

// Deals the loop's iterations out to the blocks along one axis of the cluster, and follows it with a combination that
// gives every block the totals. Returns that combination.
Stmt *split_loop(Kernel *kernel, Stmt *loop, int axis);

#endif
