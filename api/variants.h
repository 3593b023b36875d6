// Takes each kernel of a program through the middle end, once for each of its variants.
#ifndef TL_API_VARIANTS_H
#define TL_API_VARIANTS_H

#include "api/target.h"
#include "ir/fold/fold.h"
#include "ir/schedule/portfolio.h"

// A schedule that was compiled into the module.
typedef struct Kept {
    const Candidate *candidate;
    const Option *option;     // NULL if it was the last resort
    Build *aligned, *general; // there may be no general one
} Kept;

// What the compiler weighed for one kernel, and what it kept.
typedef struct Scheduling {
    const struct Compiler *compiler;
    const Decl *declaration;
    Candidates candidates;
    Device device;
    Options options;
    SizeSample sample; // empty if there are no estimates
    VEC(Kept) kept;
} Scheduling;
typedef VEC(Scheduling) Schedulings;

// A finished compilation, while its context lives.
typedef struct Compiled {
    Program *program;
    Schedulings kernels;
    const char *ptx;
} Compiled;

// If `record` is not NULL, it gets an item for each kernel.
Module *compile_kernels(Program *program, TargetRequest request, Schedulings *record);

// Whether an option compiles and fits. `schedule` becomes the one that did, which may have fewer stages.
bool try_option(const Scheduling *scheduling, const Option *option, Schedule *schedule);

// The tile IR of each kernel's first variant, after the pass of this name. With no name it is as the folder leaves it.
// With `is_general` it is that of the variant that takes any arguments, which is the first where there is only one.
const char *dump_kernels(Program *program, TargetRequest request, const char *pass, bool is_general);

#endif
