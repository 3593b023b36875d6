// Turns bound arguments into the block of parameters that a device is given.
#ifndef TL_RUNTIME_PARAMETERS_H
#define TL_RUNTIME_PARAMETERS_H

#include "runtime/bind.h"

// Writes `map` into a 128-byte parameter. `tensor` names it in errors.
typedef TlError *MapEncoder(const void *device, const TensorMap *map, const char *tensor, void *parameter);

// Fills those of the group that is bound. `parameters` has its parameter_bytes, and is aligned to 64.
TlError *fill_parameters(Binding *binding, MapEncoder *encode, const void *device, uint8_t *parameters);

// Fills `pointers` with the address of each parameter, as cuLaunchKernel takes them.
static inline void point_at_parameters(const LaunchGroup *group, uint8_t *parameters, void **pointers) {
    for (int i = 0; i < group->ptx_parameter_count; i++) pointers[i] = parameters + group->ptx_parameters[i].offset;
}

#endif
