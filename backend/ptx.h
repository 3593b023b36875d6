// The backend: thread IR in, a PTX file with its launch header out.
#ifndef TL_BACKEND_PTX_H
#define TL_BACKEND_PTX_H

#include "ir/thread/thread.h"

const char *ptx_write(Context *ctx, const Module *module); // the text lives in the arena

#endif
