// From the tile IR, with every choice made, to the thread IR.
#ifndef TL_IR_LOWER_LOWER_H
#define TL_IR_LOWER_LOWER_H

#include "ir/plan/build.h"

Code lower_variant(Build *build);

#endif
