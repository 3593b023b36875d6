// The tile IR as text, for `tlc --dump`.
#ifndef TL_IR_TILE_DUMP_H
#define TL_IR_TILE_DUMP_H

#include "ir/tile/kernel.h"

// Adds to a statement's line what has been planned for it, which the tile IR only points at.
typedef void Annotator(Text *text, const Stmt *stmt);

void dump_kernel(Text *text, const Kernel *kernel, Annotator *annotate); // `annotate` may be NULL

#endif
