// Turns bound arguments into what a device is given: an entry, a grid and a block of parameters.
#ifndef TL_RUNTIME_PLAN_H
#define TL_RUNTIME_PLAN_H

#include "runtime/bind.h"

typedef struct Plan {
    const Entry *entry; // NULL if the grid is empty
    uint32_t grid[3];
} Plan;

// Writes `map` into a 128-byte parameter. `tensor` names it in errors.
typedef TlError *MapEncoder(const void *device, const TensorMap *map, const char *tensor, void *parameter);

// `parameters` has the kernel's parameter_bytes, and is aligned to 64.
TlError *plan_launch(Binding *binding, MapEncoder *encode, const void *device, Plan *plan, uint8_t *parameters);

// Fills `pointers` with the address of each parameter, as cuLaunchKernel takes them.
static inline void point_at_parameters(const KernelHeader *kernel, uint8_t *parameters, void **pointers) {
    for (int i = 0; i < kernel->ptx_parameter_count; i++) pointers[i] = parameters + kernel->ptx_parameters[i].offset;
}

#endif
