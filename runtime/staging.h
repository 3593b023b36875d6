// Copies of a launch's tensors in new GPU memory, for running and timing kernels on arrays that live anywhere.
#ifndef TL_RUNTIME_STAGING_H
#define TL_RUNTIME_STAGING_H

#include "runtime/driver.h"

typedef struct Staging {
    Driver driver;
    bool pushed_context;
    TlLaunch launch; // for tl_launch on `copies`, from any thread
    int count;
    const TlArgument *originals;
    TlArgument copies[TL_MAX_PARAMETERS];
    CudaAddress allocations[TL_MAX_PARAMETERS];
    CudaAddress scratch; // of tl_time
    size_t scratch_bytes;
} Staging;

// Checks the arguments, and copies them. The context stays current until staging_close, which is due either way.
TlError *staging_open(Staging *staging, TlKernel *kernel, const TlArgument *arguments, int count,
                      const TlLaunch *launch);
void staging_close(Staging *staging);

// Copies the original of one tensor to the GPU again.
TlError *staging_upload(Staging *staging, int index);
// Waits for the stream, and reads the copy of one tensor, gaps and all, into tl_tensor_bytes of host memory.
TlError *staging_download(Staging *staging, int index, void *to);

TlError *staging_time(Staging *staging, TlKernel *kernel, TlTiming *timing);

#endif
