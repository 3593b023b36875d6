// Turns addresses into host memory, refusing those out of bounds or misaligned, and counts bank conflicts.
#include "sim/memory.h"

#include <inttypes.h>

enum { BANKS = 32, BANK_BYTES = 4 };

uint64_t sim_address(const Machine *machine, int operand) {
    return sim_source(machine, operand)[machine->lane] + (uint64_t)sim_operand(machine, operand)->offset;
}

static bool holds(const SimBuffer *buffer, uint64_t address, uint32_t size) {
    uint64_t offset = address - (uintptr_t)buffer->data;
    return offset < buffer->bytes && size <= buffer->bytes - offset;
}

static uint64_t distance_to(const SimBuffer *buffer, uint64_t address) {
    uint64_t start = (uintptr_t)buffer->data;
    if (address < start) return start - address;
    return address - start < buffer->bytes ? 0 : address - start - buffer->bytes + 1;
}

// Buffers may overlap. A writable one wins, so that all accesses to its bytes are watched.
static const SimBuffer *find_buffer(Machine *machine, uint64_t address, uint32_t size, const char *verb) {
    const SimLaunch *launch = machine->launch;
    if (machine->last_buffer && holds(machine->last_buffer, address, size)) return machine->last_buffer;
    const SimBuffer *found = NULL;
    for (int i = 0; i < launch->buffer_count; i++) {
        const SimBuffer *buffer = &launch->buffers[i];
        if (!holds(buffer, address, size)) continue;
        if (buffer->writable) return machine->last_buffer = buffer;
        found = buffer;
    }
    for (uint32_t i = 0; !found && i < machine->module->variable_count; i++)
        if (holds(&machine->module->variables[i], address, size)) found = &machine->module->variables[i];
    if (found) return found;

    for (int i = 0; i < launch->buffer_count; i++)
        if (!found || distance_to(&launch->buffers[i], address) < distance_to(found, address))
            found = &launch->buffers[i];
    if (!found) sim_fault(machine, "out-of-bounds %s of %u bytes at address 0x%" PRIx64, verb, size, address);
    sim_fault(machine, "out-of-bounds %s of %u bytes at byte %" PRId64 " of %s, which has %zu", verb, size,
              (int64_t)(address - (uintptr_t)found->data), found->name, found->bytes);
}

static Block *find_block(Machine *machine, Space space, uint32_t address, const char *verb) {
    uint32_t rank = address >> RANK_SHIFT;
    if (rank == machine->warp->block->rank) return machine->warp->block;
    if (space == SPACE_SHARED || rank >= machine->cluster_blocks)
        sim_fault(machine, "out-of-bounds %s at address 0x%x, which is not in this %s's shared memory", verb, address,
                  space == SPACE_SHARED ? "block" : "cluster");
    if (!machine->warp->block->has_met_cluster)
        sim_fault(machine,
                  "%s of the shared memory of a block that may not have started; the cluster's barrier must come first",
                  verb);
    Block *block = &machine->cluster.blocks[rank];
    if (block->exit) {
        Access exit = {.cluster = machine->cluster.number,
                       .instruction = (uint32_t)(block->exit - machine->entry->instructions),
                       .lanes = ALL_LANES,
                       .warp = rank * machine->block_warps};
        sim_fault_with(machine, &exit, "it exits here", "%s of the shared memory of a block that has exited", verb);
    }
    return block;
}

static void require_wait(Machine *machine, const char *name, const char *verb) {
    uint32_t lanes = machine->lane == NO_LANE ? machine->lanes : 1U << machine->lane;
    if (lanes & ~machine->warp->has_waited)
        sim_fault(machine, "%s of %s before griddepcontrol.wait, while earlier kernels of the program may still use it",
                  verb, name);
}

Place sim_locate(Machine *machine, Space space, uint64_t address, uint32_t size, uint32_t alignment, bool writes) {
    const char *verb = writes ? "write" : "read", *name;
    if (space == SPACE_GENERIC) {
        uint64_t window = address >> WINDOW_SHIFT;
        space = window >= SPACE_CLUSTER && window <= SPACE_PARAM ? (Space)window : SPACE_GLOBAL;
        if (space != SPACE_GLOBAL) address &= sim_low_bits(WINDOW_SHIFT);
    }
    Place place = {.size = size};
    uint64_t offset = address, bytes;
    bool writable = true;
    if (space == SPACE_GLOBAL) {
        place.buffer = find_buffer(machine, address, size, verb);
        name = place.buffer->name, place.bytes = place.buffer->data, bytes = place.buffer->bytes;
        offset -= (uintptr_t)place.bytes;
        writable = place.buffer->writable;
        if (machine->launch->overlaps && place.buffer->is_contended) require_wait(machine, name, verb);
    } else if (space == SPACE_PARAM) {
        name = "the parameters", place.bytes = machine->parameters, bytes = machine->entry->parameter_bytes;
        writable = false;
    } else if (space == SPACE_LOCAL) {
        name = "local memory", bytes = machine->entry->local_bytes;
        offset = (uint32_t)offset; // a register of 32 bits may have anything above them
        place.bytes = machine->warp->local + (size_t)machine->lane * bytes;
    } else {
        place.block = find_block(machine, space, (uint32_t)address, verb);
        name = "shared memory", place.bytes = place.block->shared, bytes = machine->launch->shared_bytes;
        offset = (address & sim_low_bits(RANK_SHIFT)) - SHARED_BASE;
        place.offset = (uint32_t)offset;
    }
    if (offset > bytes || size > bytes - offset)
        sim_fault(machine, "out-of-bounds %s of %u bytes at byte %" PRId64 " of %s, which has %" PRIu64, verb, size,
                  (int64_t)offset, name, bytes);
    if (address & (alignment - 1))
        sim_fault(machine, "misaligned %s at byte %" PRIu64 " of %s: the address must be a multiple of %u", verb,
                  offset, name, alignment);
    if (writes && !writable) sim_fault(machine, "write at byte %" PRIu64 " of %s, which is read-only", offset, name);
    place.bytes += offset;
    return place;
}

uint32_t sim_multicast_ranks(Machine *machine, int operand) {
    uint32_t ranks = (uint16_t)sim_source(machine, operand)[machine->lane];
    if (!ranks || ranks >> machine->cluster_blocks)
        sim_fault(machine, "the multicast mask 0x%x does not fit a cluster of %u", ranks, machine->cluster_blocks);
    return ranks;
}

void sim_oblige(Machine *machine, Block *block, const Access *access) {
    if (machine->launch->values_only) return;
    for (uint32_t i = 0; i < block->obligation_count; i++) {
        Access *old = &block->obligations[i];
        if (old->agent != access->agent || old->lanes != access->lanes) continue;
        *old = *access;
        return;
    }
    *APPEND(&machine->cluster_pool, block->obligations, block->obligation_count) = *access;
}

// A request is served in phases of 128 bytes: the whole warp, halves or quarters. A phase takes as many wavefronts as
// its busiest bank has different words.
void sim_count_traffic(Machine *machine, const uint32_t offsets[WARP_LANES], uint32_t lanes, uint32_t size) {
    if (!machine->traffic || !lanes) return;
    Traffic *traffic = &machine->traffic[sim_instruction_number(machine)];
    traffic->requests++;
    uint32_t unit = size > BANK_BYTES ? size : BANK_BYTES, phase_lanes = BANKS * BANK_BYTES / unit;
    for (uint32_t first = 0; first < WARP_LANES; first += phase_lanes) {
        uint32_t units[BANKS][WARP_LANES], counts[BANKS] = {0}, wavefronts = 1;
        for (uint32_t lane = first; lane < first + phase_lanes; lane++) {
            if (!(lanes >> lane & 1)) continue;
            uint32_t wanted = offsets[lane] / unit, bank = wanted % phase_lanes, seen = 0;
            while (seen < counts[bank] && units[bank][seen] != wanted) seen++;
            if (seen == counts[bank]) units[bank][counts[bank]++] = wanted;
            if (counts[bank] > wavefronts) wavefronts = counts[bank];
        }
        traffic->conflicts += wavefronts - 1;
    }
}
