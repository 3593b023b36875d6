// st.async: a store to the shared memory of a block of the cluster, whose bytes are counted on an mbarrier there. The
// data moves at once, since any access that could tell is a race.
#include "sim/memory.h"

#include <string.h>

void sim_store_async(Machine *machine) {
    const Form *form = machine->form;
    const Slot *slots = sim_vector(machine, 1, form->count);
    uint32_t element_bytes = (uint32_t)form->types[0]->bits / 8, size = element_bytes * form->count;
    if (size > MAX_ACCESS_BYTES) sim_fault(machine, "an access has at most %d bytes", MAX_ACCESS_BYTES);
    if (form->spaces[0] != SPACE_CLUSTER) sim_fault(machine, "st.async is simulated only with .shared::cluster");
    if (machine->cluster_blocks < 2) sim_fault(machine, "st.async needs a cluster of at least two blocks");
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        uint32_t address = (uint32_t)sim_address(machine, 0), barrier = (uint32_t)sim_address(machine, 2);
        Place place = sim_locate(machine, SPACE_CLUSTER, address, size, size, true);
        if (address >> RANK_SHIFT != barrier >> RANK_SHIFT)
            sim_fault(machine, "the mbarrier of an st.async must be in the block that it writes to");
        uint8_t data[MAX_ACCESS_BYTES];
        for (size_t i = 0; i < form->count; i++)
            memcpy(data + i * element_bytes, &sim_row(machine, slots[i])[machine->lane], element_bytes);
        Access write = sim_complete_bytes(machine, STREAM_REMOTE_STORE, barrier, size);
        sim_touch(machine, &place, &write, data);
    }
}
