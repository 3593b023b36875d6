// A file whose kernels wait for their arguments: what must be kept to describe them now and compile them later.
#ifndef TL_API_DEFERRED_H
#define TL_API_DEFERRED_H

#include "lang/map.h"
#include "runtime/signature.h"

struct Program; // the folder's names clash with the loader's

typedef struct Deferred {
    Context memory;  // holds this and all that it points to, once the program's work is over
    TlSource source; // with its text
    Map imports;     // each Source by its path, so that a later change to a file has no effect
    Signature *kernels;
    int kernel_count;
} Deferred;

// NULL if no kernel uses a given constant that lacks a value.
Deferred *defer_kernels(struct Program *program, const TlSource *source);
void deferred_free(void *deferred);

#endif
