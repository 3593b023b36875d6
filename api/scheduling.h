// Questions that `explain` and the tuner ask of how a kernel was scheduled.
#ifndef TL_API_SCHEDULING_H
#define TL_API_SCHEDULING_H

#include "api/preview.h"
#include "api/variants.h"

const Kept *kept_for_launch(const Scheduling *scheduling, const Preview *launch); // NULL if no entry would run
double seconds_of_kept(const Kept *kept, const Preview *launch); // infinite if none of its entries applies

// Whether the launch meets what the option's candidate asserts.
bool option_applies(const Scheduling *scheduling, const Option *option, const Preview *launch);
Forecast forecast_for_launch(const Option *option, const Preview *launch); // of an option that has an estimate

// The pins that leave the compiler no other schedule for this candidate. They include those that it has already.
Schedule pins_for(const Scheduling *scheduling, const Option *option, const Schedule *schedule);

#endif
