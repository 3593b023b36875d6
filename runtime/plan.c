// Evaluates a header's grid, entry conditions and parameters, within the limits that every CUDA device shares.
#include "runtime/plan.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/error.h"

static TlError *plan_grid(Binding *binding, Plan *plan, bool *empty) {
    static const int64_t limits[3] = {INT32_MAX, 65535, 65535};
    const KernelHeader *kernel = binding->kernel;
    int64_t blocks[3];
    for (int axis = 0; axis < 3; axis++) blocks[axis] = formula_evaluate(kernel->grid[axis], &binding->symbols);
    TRY(binding_fault(binding, "the grid"));
    *empty = blocks[0] <= 0 || blocks[1] <= 0 || blocks[2] <= 0;
    for (int axis = 0; axis < 3 && !*empty; axis++) {
        if (blocks[axis] > limits[axis])
            return error_new(TL_ERROR_ARGUMENT,
                             "%s: these sizes need a grid of %" PRId64 " blocks in %c, and the limit is %" PRId64
                             "; split the launch, or put the longest mode in x",
                             kernel->name, blocks[axis], 'x' + axis, limits[axis]);
        plan->grid[axis] = (uint32_t)blocks[axis];
        if (plan->grid[axis] % kernel->cluster[axis])
            return error_new(TL_ERROR_ARGUMENT,
                             "%s: the grid has %u blocks in %c, which is no multiple of the cluster's %u", kernel->name,
                             plan->grid[axis], 'x' + axis, kernel->cluster[axis]);
    }
    return NULL;
}

static TlError *pass_map(Binding *binding, const PtxParameter *parameter, MapEncoder *encode, const void *device,
                         void *to) {
    const MapRecipe *recipe = parameter->map;
    memset(to, 0, TENSOR_MAP_BYTES);
    if (!formula_evaluate(recipe->when, &binding->symbols)) return NULL;
    TensorMap map = recipe->constant;
    map.address = (uintptr_t)binding->operands[parameter->operand].data;
    for (uint32_t mode = 0; mode < map.rank; mode++) {
        map.extents[mode] = (uint64_t)formula_evaluate(recipe->extents[mode], &binding->symbols);
        if (!map.extents[mode]) return NULL; // TMA cannot describe an empty tensor
        if (mode) map.stride_bytes[mode - 1] = (uint64_t)formula_evaluate(recipe->strides[mode - 1], &binding->symbols);
    }
    return encode(device, &map, parameter->text, to);
}

TlError *plan_launch(Binding *binding, MapEncoder *encode, const void *device, Plan *plan, uint8_t *parameters) {
    const KernelHeader *kernel = binding->kernel;
    bool empty;
    *plan = (Plan){0};
    TRY(plan_grid(binding, plan, &empty));
    if (empty) return NULL;
    for (int i = 0; i < kernel->entry_count && !plan->entry; i++)
        if (formula_evaluate(kernel->entries[i].when, &binding->symbols)) plan->entry = &kernel->entries[i];
    if (!plan->entry)
        return error_new(TL_ERROR_ARGUMENT, "%s: no entry takes these sizes and alignments", kernel->name);
    for (int i = 0; i < kernel->ptx_parameter_count; i++) {
        const PtxParameter *parameter = &kernel->ptx_parameters[i];
        uint8_t *to = parameters + parameter->offset;
        if (parameter->kind == PASS_MAP) {
            TRY(pass_map(binding, parameter, encode, device, to));
            continue;
        }
        int64_t value = parameter->value ? formula_evaluate(parameter->value, &binding->symbols)
                                         : binding->operands[parameter->operand].integer;
        if (parameter->kind == PASS_S32 && value != (int32_t)value)
            return error_new(TL_ERROR_ARGUMENT, "%s: %s is %" PRId64 ", which does not fit in 32 bits", kernel->name,
                             parameter->text, value);
        if (parameter->size == 8)
            memcpy(to, &value, 8);
        else
            memcpy(to, &(uint32_t){(uint32_t)value}, 4);
    }
    return binding_fault(binding, "a kernel parameter");
}
