// Finds a scatter that stores to one element twice. That is no race if one thread does both stores, or if their values
// are equal, and yet an update is lost. So the compiler brackets such a statement with `//@scatter.begin;` and
// `//@scatter.end;`, which are comments to ptxas and instructions here.
#include "sim/memory.h"

enum { WORD_BYTES = 8 };

// A word of memory, as one execution of one statement by one block has written it.
typedef struct Written {
    struct Identity {
        const Block *block;
        const Instruction *statement;
        uint64_t execution, word;
    } identity;
    uint8_t bytes; // a bit for each
} Written;

// The threads that run a statement have all passed the same number of scatters, so that number names its execution.
void sim_begin_scatter(Machine *machine) {
    Warp *warp = machine->warp;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        warp->scatter[machine->lane] = machine->instruction;
        warp->scatter_count[machine->lane]++;
    }
}

void sim_end_scatter(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) machine->warp->scatter[machine->lane] = NULL;
}

static Written *written_word(Machine *machine, struct Identity identity) {
    Key key = {.text = (const char *)&identity, .length = sizeof identity};
    Written *written = sim_find(&machine->cluster.scattered, key);
    if (written) return written;
    written = sim_allocate(&machine->cluster_pool, 1, sizeof *written);
    written->identity = identity;
    key.text = (const char *)&written->identity;
    sim_insert(&machine->cluster_pool, &machine->cluster.scattered, key, written);
    return written;
}

void sim_check_scatter(Machine *machine, const Place *place) {
    const Warp *warp = machine->warp;
    int lane = machine->lane;
    if (lane == NO_LANE || !warp->scatter[lane] || !(place->block || place->buffer)) return;
    Written *written = NULL;
    for (uint32_t i = 0; i < place->size; i++) {
        uintptr_t address = (uintptr_t)place->bytes + i;
        if (!written || address % WORD_BYTES == 0)
            written = written_word(machine, (struct Identity){warp->block, warp->scatter[lane],
                                                              warp->scatter_count[lane], address / WORD_BYTES});
        uint8_t bit = (uint8_t)(1U << address % WORD_BYTES);
        if (written->bytes & bit)
            sim_fault(machine, "duplicate index: this statement writes byte %zu of %s twice",
                      sim_place_offset(place) + i, sim_place_name(place));
        written->bytes |= bit;
    }
}
