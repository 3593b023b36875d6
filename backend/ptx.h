// The backend: thread IR in, a PTX file with its launch header out.
#ifndef TL_BACKEND_PTX_H
#define TL_BACKEND_PTX_H

#include "ir/thread.h"

// The text lives in the arena. Each entry's kernel gains expressions, and is otherwise left as it is.
const char *ptx_write(Context *ctx, const Module *module);

#endif
