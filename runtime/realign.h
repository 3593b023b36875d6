// Aligned copies of inputs, made in scratch memory before a launch where the header says that they pay.
#ifndef TL_RUNTIME_REALIGN_H
#define TL_RUNTIME_REALIGN_H

#include "runtime/bind.h"
#include "runtime/driver.h"
#include "runtime/module.h"

enum { MAX_REALIGNED = 4 };

typedef struct Realigned {
    int operand;
    TlKernel *copier;
    TlArgument source; // in the copier's type
    size_t offset;     // from the first copy
    int64_t pitch;     // of the copy, in elements
} Realigned;

typedef struct Realignment {
    int count;
    Realigned tensors[MAX_REALIGNED];
    size_t bytes;
} Realignment;

Realignment realign_plan(Binding *binding, const TlModule *module);
// Puts the copies, which start at `copies`, in their operands' places. While that is 0, only their alignment is right.
void realign_bind(const Realignment *plan, Binding *binding, CudaAddress copies);
bool realign_copy(const Realignment *plan, CudaAddress copies, CudaStream stream); // false if a launch is refused

#endif
