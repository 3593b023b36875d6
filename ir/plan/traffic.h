// What a copy's accesses cost: bank conflicts and sectors.
#ifndef TL_IR_PLAN_TRAFFIC_H
#define TL_IR_PLAN_TRAFFIC_H

#include "ir/plan/access.h"

// What the requests of one execution cost. Index tiles and run-time values are taken as 0.
typedef struct Traffic {
    int64_t requests, wavefronts, conflicts; // shared
    int64_t bytes, sectors, lines;           // global
} Traffic;
// A sample is the first instruction of the first warp, times the number of instructions.
Traffic access_traffic(const CopyPlan *plan, const Access *access, bool sample);

void traffic_add(Traffic *sum, Traffic more, int64_t times);
// The value of an expression in one thread of the block, with other leaves at plausible values.
int64_t value_in_thread(Build *build, Expr *expr, int thread);

#endif
