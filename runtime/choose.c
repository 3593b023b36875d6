// Entries are tried from the cheapest on, so that a new shape pays for all the costs, but seldom for more than one
// entry's conditions.
#include "runtime/choose.h"

#include <inttypes.h>

#include "runtime/error.h"

static LetValue evaluate_alone(const Formula *formula, Symbols *symbols) {
    symbols->missing = NO_SYMBOL;
    symbols->undefined = false;
    int64_t value = formula_evaluate(formula, symbols);
    return (LetValue){value, symbols->undefined || symbols->missing != NO_SYMBOL};
}

void evaluate_costs(Binding *binding, int64_t *costs) {
    const KernelHeader *kernel = binding->kernel;
    LetValue lets[MAX_LETS];
    binding->symbols.lets = lets;
    for (int i = 0; i < kernel->let_count; i++) lets[i] = evaluate_alone(kernel->lets[i], &binding->symbols);
    for (int i = 0; i < kernel->entry_count; i++) {
        costs[i] = NO_COST;
        if (!kernel->entries[i].cost) continue;
        LetValue cost = evaluate_alone(kernel->entries[i].cost, &binding->symbols);
        if (!cost.undefined) costs[i] = cost.value > 0 ? cost.value : 0;
    }
    binding->symbols.lets = NULL;
}

// The limits are those that every CUDA device shares.
static TlError *plan_grid(Binding *binding, Plan *plan, bool *empty) {
    static const int64_t limits[3] = {INT32_MAX, 65535, 65535};
    const KernelHeader *kernel = binding->kernel;
    int64_t blocks[3];
    for (int axis = 0; axis < 3; axis++) blocks[axis] = formula_evaluate(binding->group->grid[axis], &binding->symbols);
    TRY(binding_fault(binding, "the grid"));
    *empty = blocks[0] <= 0 || blocks[1] <= 0 || blocks[2] <= 0;
    for (int axis = 0; axis < 3 && !*empty; axis++) {
        if (blocks[axis] > limits[axis])
            return error_new(TL_ERROR_ARGUMENT,
                             "%s: these sizes need a grid of %" PRId64 " blocks in %c, and the limit is %" PRId64
                             "; split the launch, or put the longest mode in x",
                             kernel->name, blocks[axis], 'x' + axis, limits[axis]);
        plan->grid[axis] = (uint32_t)blocks[axis];
        if (plan->grid[axis] % binding->group->cluster[axis])
            return error_new(TL_ERROR_ARGUMENT,
                             "%s: the grid has %u blocks in %c, which is no multiple of the cluster's %u", kernel->name,
                             plan->grid[axis], 'x' + axis, binding->group->cluster[axis]);
    }
    return NULL;
}

TlError *plan_entry(Binding *binding, const Entry *entry, Plan *plan) {
    bool empty;
    *plan = (Plan){0};
    TRY(bind_group(binding, entry->group));
    TRY(plan_grid(binding, plan, &empty));
    if (empty) return NULL;
    if (!formula_evaluate(entry->when, &binding->symbols))
        return error_new(TL_ERROR_ARGUMENT, "%s: the entry %s does not take these sizes and alignments",
                         binding->kernel->name, entry->name);
    plan->entry = entry;
    return binding_fault(binding, "an entry's condition");
}

// Only the data-center GPUs are known to run clusters past the portable size.
bool entry_fits(const Entry *entry, const TlGpu *gpu) {
    if (!gpu) return true;
    bool has_large_clusters = gpu->capability / 10 == 9 || gpu->capability / 10 == 10;
    uint32_t most_blocks = has_large_clusters ? 2 * PORTABLE_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS;
    return entry->shared_bytes <= (uint32_t)gpu->shared_bytes && cluster_blocks(entry->group) <= most_blocks;
}

// The index of the entry to try next: one that fits before one that does not, then the cheaper, then the earlier.
static int best_untried(const bool *tried, const bool *fits, const int64_t *costs, int count) {
    int best = -1;
    for (int i = 0; i < count; i++)
        if (!tried[i] && (best < 0 || (fits[i] == fits[best] ? costs[i] < costs[best] : fits[i]))) best = i;
    return best;
}

TlError *choose_entry(Binding *binding, const TlGpu *gpu, const Entry *pinned, Plan *plan) {
    if (pinned) return plan_entry(binding, pinned, plan);
    const KernelHeader *kernel = binding->kernel;
    int64_t costs[MAX_ENTRIES];
    bool tried[MAX_ENTRIES] = {false}, fits[MAX_ENTRIES];
    evaluate_costs(binding, costs);
    for (int i = 0; i < kernel->entry_count; i++) fits[i] = entry_fits(&kernel->entries[i], gpu);
    for (int next; (next = best_untried(tried, fits, costs, kernel->entry_count)) >= 0; tried[next] = true)
        if (!has_failed(plan_entry(binding, &kernel->entries[next], plan))) return NULL;
    // A grid or a requirement says more about what is wrong than an entry's condition does.
    for (int i = 0; i < kernel->group_count; i++) {
        bool empty;
        if (!has_failed(bind_group(binding, kernel->groups[i]))) TRY(plan_grid(binding, plan, &empty));
    }
    return error_new(TL_ERROR_ARGUMENT, "%s: no entry takes these sizes and alignments", kernel->name);
}
