// The report of `tlc explain`: for each kernel a table of its schedules, and one of them line by line.
#ifndef TL_API_REPORT_H
#define TL_API_REPORT_H

#include "api/scheduling.h"

// A kernel to explain, as the compiler and the loader each have it.
typedef struct Subject {
    const Scheduling *scheduling;
    TlKernel *kernel;
    TlGpu gpu;
    // These are NULL unless the user gave sizes.
    const Preview *launch;
    const char *sizes;
    const Kept *picked;
} Subject;
typedef VEC(Subject) Subjects;

const char *report_on(Context *ctx, const Subjects *subjects);
const char *sizes_text(Context *ctx, const TlExtent *sizes, int count); // as "M=512 N=4096"

#endif
