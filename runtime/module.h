// A loaded .ptx file. What a device keeps for a kernel hangs off it with its own destructor, so that a program links
// only the devices that it uses.
#ifndef TL_RUNTIME_MODULE_H
#define TL_RUNTIME_MODULE_H

#include <pthread.h>

#include "runtime/header.h"

struct TlKernel {
    const TlModule *module;
    const KernelHeader *header;
    pthread_mutex_t lock; // guards what follows
    struct GpuKernel *gpu;
    void (*free_gpu)(struct GpuKernel *);
    struct SimModule *simulated[MAX_ENTRIES];
    void (*free_simulated)(struct SimModule *);
};

struct TlModule {
    char *ptx;
    Header header;
    TlKernel *kernels;
    char **warnings; // of tl_compile; from malloc, like each of them
    int warning_count;
};

// Takes over `ptx`, which came from malloc. `path` is for messages.
TlError *module_adopt(char *ptx, const char *path, TlModule **module);

// The module's text with every other entry blanked, since a device's load time grows with the text. Lines keep their
// numbers. The caller frees it; NULL if there is no memory.
char *module_text_of_entry(const TlModule *module, const Entry *entry);

#endif
