// Launches on the simulator, after the same checks as on a GPU.
#include <stdlib.h>
#include <string.h>

#include "runtime/choose.h"
#include "runtime/error.h"
#include "runtime/family.h"
#include "runtime/module.h"
#include "runtime/parameters.h"
#include "sim/sim.h"

enum { MESSAGE_BYTES = 2048 };

static TlError *copy_map(const void *device, const TensorMap *map, const char *tensor, void *parameter) {
    (void)device, (void)tensor;
    memcpy(parameter, map, sizeof *map);
    return NULL;
}

static TlError *load_entry(TlKernel *kernel, const Entry *entry, const SimModule **module) {
    char message[MESSAGE_BYTES] = "out of host memory";
    SimModule **slot = &kernel->simulated[entry - kernel->header->entries];
    pthread_mutex_lock(&kernel->lock);
    if (!*slot) {
        char *text = module_text_of_entry(kernel->module, entry);
        if (text) *slot = sim_load(text, message, sizeof message);
        kernel->free_simulated = sim_free;
        free(text);
    }
    *module = *slot;
    pthread_mutex_unlock(&kernel->lock);
    return *module ? NULL : error_new(TL_ERROR_FORMAT, "%s", message);
}

static TlError *simulate_bound(TlKernel *kernel, Binding *binding, Plan plan, const TlSimulation *simulation) {
    const KernelHeader *header = kernel->header;
    _Alignas(64) uint8_t parameters[MAX_PARAMETER_BYTES];
    const LaunchGroup *group = plan.entry->group;
    TRY(fill_parameters(binding, copy_map, NULL, parameters));
    const SimModule *module;
    TRY(load_entry(kernel, plan.entry, &module));

    void *pointers[MAX_PTX_PARAMETERS];
    point_at_parameters(group, parameters, pointers);
    uint32_t sizes[MAX_PTX_PARAMETERS];
    for (int i = 0; i < group->ptx_parameter_count; i++) sizes[i] = (uint32_t)group->ptx_parameters[i].size;
    SimBuffer buffers[TL_MAX_PARAMETERS];
    SimLaunch launch = {
        .entry = plan.entry->name,
        .grid = {plan.grid[0], plan.grid[1], plan.grid[2]},
        .threads = plan.entry->threads,
        .shared_bytes = plan.entry->shared_bytes,
        .arguments = pointers,
        .argument_bytes = sizes,
        .argument_count = (uint32_t)group->ptx_parameter_count,
        .buffers = buffers,
        .on_shared_traffic = simulation->on_shared_traffic,
        .on_print = simulation->on_print,
        .user = simulation->user,
    };
    for (int i = 0; i < header->operand_count; i++) {
        const TlParameter *declared = &header->operands[i].parameter;
        size_t bytes = tl_tensor_bytes(&binding->operands[i]);
        if (bytes)
            buffers[launch.buffer_count++] =
                (SimBuffer){declared->name, binding->operands[i].data, bytes, declared->role != TL_IN};
    }
    char message[MESSAGE_BYTES];
    return sim_launch(module, &launch, message, sizeof message) ? NULL : error_new(TL_ERROR_KERNEL, "%s", message);
}

TlError *tl_simulate(TlKernel *kernel, const TlArgument *arguments, int count, const TlSimulation *simulation) {
    TRY(use_member(&kernel, arguments, &count));
    Binding binding;
    TRY(bind_arguments(&binding, kernel->header, arguments, count, SIMULATED_SM_COUNT));
    Plan plan;
    TRY(choose_entry(&binding, NULL, kernel->pinned, &plan));
    if (simulation && simulation->entry) *simulation->entry = plan.entry ? plan.entry->name : NULL;
    if (!plan.entry) return NULL;
    uint8_t *scratch = NULL;
    if (binding.scratch_bytes) {
        scratch = aligned_alloc(SCRATCH_ALIGNMENT, binding.scratch_bytes);
        if (!scratch) return error_no_memory();
        memset(scratch, 0, binding.zeroed_bytes);
        // All ones is a NaN in every float type, so a read before a write shows.
        memset(scratch + binding.zeroed_bytes, 0xff, binding.scratch_bytes - binding.zeroed_bytes);
        bind_scratch(&binding, scratch);
    }
    TlError *error = simulate_bound(kernel, &binding, plan, simulation ? simulation : &(TlSimulation){0});
    free(scratch);
    return error;
}
