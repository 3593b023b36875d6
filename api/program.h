// Runs a piece of work on a folded program, in a context of its own.
#ifndef TL_API_PROGRAM_H
#define TL_API_PROGRAM_H

#include "ir/fold/fold.h"
#include "runtime/tl.h"

Program program_empty(Context *ctx);
void program_open(Program *program, const TlSource *source); // program_load, from text or from a file
void program_require_kernel(const Program *program);

TlError *diagnostics_error(const Context *ctx);

// `*text` becomes a copy of what `work` gives, which the caller frees; after an error it is NULL. A NULL source is an
// empty program.
typedef const char *ProgramWork(Program *program, const void *argument);
TlError *program_run(const TlSource *source, ProgramWork *work, const void *argument, char **text);

#endif
