// Aligned copies of inputs, made in scratch memory before a launch where the header says that they pay.
#ifndef TL_RUNTIME_REALIGN_H
#define TL_RUNTIME_REALIGN_H

#include "runtime/bind.h"
#include "runtime/driver.h"

enum { MAX_REALIGNED = 4 };

typedef struct Realigned {
    int operand;
    CudaAddress source;
    size_t offset; // in the scratch memory
    size_t rows, row_bytes, source_pitch, pitch;
} Realigned;

typedef struct Realignment {
    int count;
    Realigned tensors[MAX_REALIGNED];
    size_t scratch_bytes; // the kernel's own, and then the copies
} Realignment;

Realignment realign_plan(Binding *binding);
// Puts the copies in their operands' places. With no `scratch` yet, only their alignment is right.
void realign_bind(const Realignment *plan, Binding *binding, CudaAddress scratch);
// False if the driver refuses, as it may for any pitch that is not of its own choosing.
bool realign_copy(const Realignment *plan, const Driver *driver, CudaAddress scratch, CudaStream stream);

#endif
