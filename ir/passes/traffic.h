// Sums of what access_traffic counts.
#ifndef TL_IR_PASSES_TRAFFIC_H
#define TL_IR_PASSES_TRAFFIC_H

#include "ir/passes/access.h"

void traffic_add(Traffic *sum, Traffic more, int64_t times);

#endif
