// What `tlc explain --pinned` prints: the main file, with the compiler's choices written in.
#ifndef TL_API_PINNING_H
#define TL_API_PINNING_H

#include "api/report.h"

// With the layouts and atoms that all entries agree on. It compiles to the same code.
const char *source_with_layouts(const TlSource *source, const Compiled *compiled);
// With the candidates and the schedule of each kernel that has a launch.
const char *source_with_schedules(const Program *program, const Subjects *subjects);

#endif
