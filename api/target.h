// Chooses the target of a program, from what was asked for and from what its kernels name.
#ifndef TL_API_TARGET_H
#define TL_API_TARGET_H

#include "ir/tile/kernel.h"
#include "runtime/tl.h"

// With neither a name nor a GPU, the target is the lowest from the portable one on that has what the kernels name.
typedef struct TargetRequest {
    const char *name; // one of the table, or NULL
    int capability;   // of the GPU that is to run the code, or 0
    bool needs_gpu;   // what that GPU lacks is an error; otherwise another target is taken, which the simulator can run
} TargetRequest;

// What TlSource.arch asks for, by the rules of compile_for_gpu. Either pointer may be NULL.
TlError *request_target(const char *arch, const TlGpu *gpu, TargetRequest *request);

// The targets that are still possible, the best first.
typedef VEC(const Target *) Targets;

Targets targets_for(Context *ctx, TargetRequest request);
// Drops the targets that lack something that the kernel names. Fails where that would leave none.
void meet_needs(const Kernel *kernel, Targets *targets);

#endif
