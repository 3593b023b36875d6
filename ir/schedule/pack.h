// The rewrite `pack`: several small blocks run side by side in one.
#ifndef TL_IR_SCHEDULE_PACK_H
#define TL_IR_SCHEDULE_PACK_H

#include "ir/plan/build.h"

// What differs between blocks that are neighbours along x. A packed block holds those tiles once for each of them.
typedef struct Variation {
    Exprs *x;
    bool *tensors, *variables; // by id, and by number
    // By id: whether a tile is written under a condition that differs, and that its declaration is not under.
    bool *is_written_by_some;
    bool has_changed;
} Variation;

Variation find_variation(Kernel *kernel);
const char *pack_obstacle(Kernel *kernel); // NULL if it is legal
void pack_blocks(Build *build);

#endif
