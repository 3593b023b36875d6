// The verifier: what must be true of the tile IR between passes.
#ifndef TL_IR_TILE_VERIFY_H
#define TL_IR_TILE_VERIFY_H

#include "ir/tile/kernel.h"

// What a pass may need of the IR, and give to it. Name, and the words for messages.
#define PROPERTIES(X)                                                                                                  \
    X(SCOPES, "tiles that are used only where they are declared")                                                      \
    X(TEAMS, "a team for each statement and register tile")                                                            \
    X(SIMPLE_COPIES, "copies that take whole register tiles to and from memory")                                       \
    X(ATOMS, "a tiled mma for each product")                                                                           \
    X(RINGS, "a number of stages for each field of a pipe")                                                            \
    X(REGISTER_LAYOUTS, "a layout for each register tile")                                                             \
    X(MOVES, "a move for each copy between register tiles")                                                            \
    X(SHARED_LAYOUTS, "a layout for each shared tile")                                                                 \
    X(PLANS, "a plan for each pipe and for each copy to or from memory")                                               \
    X(PLACES, "a place in shared memory for each tile there")

enum {
#define X(name, words) PROPERTY_NUMBER_##name,
    PROPERTIES(X)
#undef X
        PROPERTY_COUNT
};
typedef enum Property {
#define X(name, words) HAS_##name = 1 << PROPERTY_NUMBER_##name,
    PROPERTIES(X)
#undef X
} Property;

const char *property_words(unsigned properties); // of the first

// Fails with an internal error that names `stage`, unless the linked kernel is well formed and has these properties.
void verify_kernel(const Kernel *kernel, unsigned properties, const char *stage);

#endif
