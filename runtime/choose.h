// Chooses the entry that a launch runs, and its grid.
#ifndef TL_RUNTIME_CHOOSE_H
#define TL_RUNTIME_CHOOSE_H

#include "runtime/bind.h"

#define NO_COST INT64_MAX
enum { SIMULATED_SM_COUNT = 4 };

typedef struct Plan {
    const Entry *entry; // NULL if the grid is empty
    uint32_t grid[3];
} Plan;

// Gives each entry's cost in nanoseconds, or NO_COST if it has none or its formula overflows.
void evaluate_costs(Binding *binding, int64_t *costs);

// Binds the entry's group. Fails if the entry cannot take these arguments on any device.
TlError *plan_entry(Binding *binding, const Entry *entry, Plan *plan);

bool entry_fits(const Entry *entry, const TlGpu *gpu); // a NULL `gpu` is the simulator, which everything fits

// Plans the cheapest entry that applies and fits, or else the one that is `pinned`. If those that apply are all too
// large, it takes one anyway, and loading that says what the GPU lacks.
TlError *choose_entry(Binding *binding, const TlGpu *gpu, const Entry *pinned, Plan *plan);

#endif
