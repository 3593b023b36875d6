// The IRs as text, for `tlc --dump` and for debugging.
#ifndef TL_IR_DUMP_H
#define TL_IR_DUMP_H

#include "ir/tile.h"

void dump_kernel(Text *text, const Kernel *kernel);

#endif
