// Launches on the simulator, after the same checks as on a GPU.
#include <stdlib.h>
#include <string.h>

#include "runtime/choose.h"
#include "runtime/error.h"
#include "runtime/family.h"
#include "runtime/module.h"
#include "runtime/parameters.h"
#include "runtime/sequence.h"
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

static bool is_also_input(const Binding *binding, int written) {
    for (int input = 0; input < binding->kernel->parameter_count; input++)
        if (runs_in_place(binding, written, input)) return true;
    return false;
}

static TlError *simulate_bound(const Task *task, Binding *binding, const TlSimulation *simulation) {
    TlKernel *kernel = task->kernel;
    Plan plan = task->plan;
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
        .overlaps = header->overlaps && task->step,
    };
    for (int i = 0; i < header->operand_count; i++) {
        const TlParameter *declared = &header->operands[i].parameter;
        size_t bytes = tl_tensor_bytes(&binding->operands[i]);
        if (bytes)
            buffers[launch.buffer_count++] = (SimBuffer){declared->name,
                                                         binding->operands[i].data,
                                                         bytes,
                                                         declared->role != TL_IN,
                                                         i >= header->parameter_count || task->arguments[i].may_change,
                                                         is_also_input(binding, i)};
    }
    char message[MESSAGE_BYTES];
    return sim_launch(module, &launch, message, sizeof message) ? NULL : error_new(TL_ERROR_KERNEL, "%s", message);
}

// All ones is a NaN in every float type, so a read before a write shows.
static void start_buffers(const Sequence *sequence, int task, uint8_t *scratch) {
    for (int i = 0; i < sequence->buffer_count; i++) {
        const Buffer *buffer = &sequence->buffers[i];
        if (buffer->last >= 0 && buffer->first == task) memset(scratch + buffer->offset, 0xff, buffer->bytes);
    }
    for (const Zeroing *it = sequence->zeroings; it != sequence->zeroings + sequence->zeroing_count; it++)
        if (it->before == task) memset(scratch + it->offset, 0, it->bytes);
}

// No kernel runs until the parameters of all are known to be good.
static TlError *simulate_sequence(const Sequence *sequence, uint8_t *scratch, const TlSimulation *simulation) {
    Binding binding;
    for (int i = 1; i < sequence->task_count; i++) {
        _Alignas(64) uint8_t parameters[MAX_PARAMETER_BYTES];
        TRY(sequence_bind(sequence, &sequence->tasks[i], &binding));
        TRY(with_step_noted(fill_parameters(&binding, copy_map, NULL, parameters), sequence->tasks[i].step));
    }
    for (int i = 0; i < sequence->task_count; i++) {
        start_buffers(sequence, i, scratch);
        TRY(sequence_bind(sequence, &sequence->tasks[i], &binding));
        TRY(with_step_noted(simulate_bound(&sequence->tasks[i], &binding, simulation), sequence->tasks[i].step));
    }
    return NULL;
}

static TlError *place_and_simulate(Sequence *sequence, const TlSimulation *simulation) {
    const KernelHeader *header = sequence->root->header;
    if (simulation->entry)
        *simulation->entry = !sequence->task_count ? NULL
                             : header->is_program  ? header->name
                                                   : sequence->tasks->plan.entry->name;
    uint8_t *scratch = aligned_alloc(SCRATCH_ALIGNMENT, sequence->scratch_bytes + SCRATCH_ALIGNMENT);
    if (!scratch) return error_no_memory();
    sequence_place(sequence, (uintptr_t)scratch);
    TlError *error = simulate_sequence(sequence, scratch, simulation);
    free(scratch);
    return error;
}

// A kernel alone is a sequence of one. It gets no aligned copy of a misaligned operand, so that its general entries
// run.
TlError *tl_simulate(TlKernel *kernel, const TlArgument *arguments, int count, const TlSimulation *simulation) {
    TRY(use_member(&kernel, arguments, &count));
    Sequence sequence = {.root = kernel};
    TlError *error = sequence_make(&sequence, arguments, count);
    if (!error) error = place_and_simulate(&sequence, simulation ? simulation : &(TlSimulation){0});
    sequence_free(&sequence);
    return error;
}
