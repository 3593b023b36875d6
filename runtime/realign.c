// Chooses the inputs to copy, places the copies after the kernel's own scratch tensors, and queues them.
#include "runtime/realign.h"

enum { PITCH_ALIGNMENT = 128 }; // a line of the L2 cache

Realignment realign_plan(Binding *binding) {
    const KernelHeader *kernel = binding->kernel;
    Realignment plan = {.scratch_bytes = binding->scratch_bytes};
    for (int i = 0; i < kernel->parameter_count && plan.count < MAX_REALIGNED; i++) {
        const Formula *when = kernel->operands[i].realign_when;
        const TlArgument *tensor = &binding->operands[i];
        if (!when || !formula_evaluate(when, &binding->symbols)) continue;
        int64_t bytes = tl_type_bits(tensor->type) / 8, pitch = tensor->strides[0];
        if (!tl_tensor_bytes(tensor) || pitch < tensor->shape[1] || pitch > INT32_MAX / bytes) continue;
        size_t rows = (size_t)tensor->shape[0], row_bytes = (size_t)(tensor->shape[1] * bytes);
        Realigned *copy = &plan.tensors[plan.count++];
        *copy = (Realigned){i,
                            (uintptr_t)tensor->data,
                            plan.scratch_bytes,
                            rows,
                            row_bytes,
                            (size_t)(pitch * bytes),
                            rounded_up(row_bytes, PITCH_ALIGNMENT)};
        plan.scratch_bytes += rounded_up(rows * copy->pitch, SCRATCH_ALIGNMENT);
    }
    return plan;
}

void realign_bind(const Realignment *plan, Binding *binding, CudaAddress scratch) {
    for (const Realigned *copy = plan->tensors; copy < plan->tensors + plan->count; copy++) {
        const Operand *operand = &binding->kernel->operands[copy->operand];
        TlArgument *tensor = &binding->operands[copy->operand];
        CudaAddress address = scratch ? scratch + copy->offset : copy->source / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
        tensor->data = (void *)(uintptr_t)address;
        tensor->strides[0] = (int64_t)copy->pitch * 8 / tl_type_bits(tensor->type);
        binding->symbols.values[operand->symbol] = (int64_t)address;
        binding->symbols.values[operand->strides[0]->value] = tensor->strides[0];
    }
}

bool realign_copy(const Realignment *plan, const Driver *driver, CudaAddress scratch, CudaStream stream) {
    for (const Realigned *copy = plan->tensors; copy < plan->tensors + plan->count; copy++) {
        CudaRowCopy rows = {
            .from = {.memory = DRIVER_UNIFIED_MEMORY, .address = copy->source, .pitch = copy->source_pitch},
            .to = {.memory = DRIVER_UNIFIED_MEMORY, .address = scratch + copy->offset, .pitch = copy->pitch},
            .row_bytes = copy->row_bytes,
            .rows = copy->rows};
        if (driver->Memcpy2DAsync((const struct CUDA_MEMCPY2D_st *)&rows, stream)) return false;
    }
    return true;
}
