// Evaluates the PTX parameters of a launch.
#include "runtime/parameters.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/error.h"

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

TlError *fill_parameters(Binding *binding, MapEncoder *encode, const void *device, uint8_t *parameters) {
    const KernelHeader *kernel = binding->kernel;
    for (int i = 0; i < binding->group->ptx_parameter_count; i++) {
        const PtxParameter *parameter = &binding->group->ptx_parameters[i];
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
