// The tile IR as text, for `tlc --dump`.
#ifndef TL_IR_DUMP_TILE_H
#define TL_IR_DUMP_TILE_H

#include "ir/tile.h"

void dump_kernel(Text *text, const Kernel *kernel);

#endif
