// Chooses the inputs to copy, places the copies, and queues them.
#include "runtime/realign.h"

#include <stdio.h>
#include <string.h>

enum { PITCH_ALIGNMENT = 128 }; // a line of the L2 cache

static TlKernel *find_copier(const TlModule *module, int bits) {
    char name[32];
    snprintf(name, sizeof name, "realign$%d", bits);
    for (int i = module->header.named_count; i < module->header.kernel_count; i++) {
        const KernelHeader *header = module->kernels[i].header;
        if (!strcmp(header->name, name) && header->parameter_count == 2) return &module->kernels[i];
    }
    return NULL;
}

Realignment realign_plan(Binding *binding, const TlModule *module) {
    const KernelHeader *kernel = binding->kernel;
    Realignment plan = {0};
    for (int i = 0; i < kernel->parameter_count && plan.count < MAX_REALIGNED; i++) {
        const Formula *when = kernel->operands[i].realign_when;
        const TlArgument *tensor = &binding->operands[i];
        if (!when || !formula_evaluate(when, &binding->symbols)) continue;
        TlKernel *copier = find_copier(module, tl_type_bits(tensor->type));
        // Rows that overlap could take far more memory once apart.
        if (!copier || !tl_tensor_bytes(tensor) || tensor->strides[0] < tensor->shape[1]) continue;
        size_t bytes = (size_t)tl_type_bits(tensor->type) / 8;
        size_t pitch_bytes = rounded_up((size_t)tensor->shape[1] * bytes, PITCH_ALIGNMENT);
        Realigned *copy = &plan.tensors[plan.count++];
        *copy = (Realigned){i, copier, *tensor, plan.bytes, (int64_t)(pitch_bytes / bytes)};
        copy->source.type = copier->header->parameters[0].type;
        plan.bytes += rounded_up((size_t)tensor->shape[0] * pitch_bytes, SCRATCH_ALIGNMENT);
    }
    return plan;
}

void realign_bind(const Realignment *plan, Binding *binding, CudaAddress copies) {
    for (const Realigned *copy = plan->tensors; copy < plan->tensors + plan->count; copy++) {
        const Operand *operand = &binding->kernel->operands[copy->operand];
        TlArgument *tensor = &binding->operands[copy->operand];
        CudaAddress address =
            copies ? copies + copy->offset : (uintptr_t)tensor->data / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
        tensor->data = (void *)(uintptr_t)address;
        tensor->strides[0] = copy->pitch;
        binding->symbols.values[operand->symbol] = (int64_t)address;
        binding->symbols.values[operand->strides[0]->value] = copy->pitch;
    }
}

bool realign_copy(const Realignment *plan, CudaAddress copies, CudaStream stream) {
    for (const Realigned *copy = plan->tensors; copy < plan->tensors + plan->count; copy++) {
        void *data = (void *)(uintptr_t)(copies + copy->offset);
        TlArgument arguments[] = {copy->source, tl_matrix(data, copy->source.type, copy->source.shape[0], copy->pitch)};
        TlError *error = tl_launch(copy->copier, arguments, 2, &(TlLaunch){.stream = stream});
        if (!error) continue;
        tl_error_free(error);
        return false;
    }
    return true;
}
