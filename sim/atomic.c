// Atomics and fences, and the order that they make between blocks.
//
// Each address that threads release to has a chain of publications: the publishers' clocks, in the order of their
// atomics. To a cluster that acquires from it the chain is one more agent, whose time is the chain's length. So clocks
// stay as small as a cluster, however large the grid.
#include "sim/memory.h"

#include <string.h>

enum { MAX_IDLE_POLLS = 200000 };

typedef struct Chain Chain;

typedef struct ChainPrefix {
    Chain *chain;
    uint32_t length;
} ChainPrefix;

struct Chain {
    uint32_t length;
    uint32_t agent, agent_cluster;
    Chain *next_in_cluster;
    ChainPrefix *inherited; // what its publishers had acquired from other chains
    uint32_t inherited_count;
};

typedef struct Publication {
    ChainPrefix place;
    Clock clock;
    struct Publication *earlier; // of the same cluster
} Publication;

static uint32_t known_length(const Machine *machine, const Clock *clock, Layer layer, const Chain *chain) {
    bool is_known = chain->agent_cluster == machine->cluster.number && chain->agent < clock->count;
    return is_known ? clock->agents[chain->agent].layers[layer].all : 0;
}

bool sim_has_published(const Machine *machine, uint32_t cluster) {
    return sim_find(&machine->publications, (Key){.number = cluster});
}

static bool reaches(const Machine *machine, const Clock *view, Layer after, const Publication *publication,
                    Layer before, const Access *earlier) {
    return known_length(machine, view, after, publication->place.chain) >= publication->place.length &&
           sim_clock_covers(&publication->clock, before, earlier);
}

// A proxy fence may lie on either side of the atomics.
bool sim_is_published(const Machine *machine, const Clock *view, Layer layer, const Access *earlier) {
    const Publication *publication = sim_find(&machine->publications, (Key){.number = earlier->cluster});
    for (; publication; publication = publication->earlier)
        if (reaches(machine, view, LAYER_FINISHED, publication, layer, earlier) ||
            (layer != LAYER_FINISHED && reaches(machine, view, layer, publication, LAYER_FINISHED, earlier)))
            return true;
    return false;
}

static void inherit(Pool *pool, Chain *chain, ChainPrefix prefix) {
    for (uint32_t i = 0; i < chain->inherited_count; i++) {
        if (chain->inherited[i].chain != prefix.chain) continue;
        if (prefix.length > chain->inherited[i].length) chain->inherited[i] = prefix;
        return;
    }
    *APPEND(pool, chain->inherited, chain->inherited_count) = prefix;
}

static void publish(Machine *machine, Chain *chain, const Clock *clock) {
    Pool *pool = &machine->launch_pool;
    Key cluster = {.number = machine->cluster.number};
    Publication *publication = sim_allocate(pool, 1, sizeof *publication);
    publication->place = (ChainPrefix){chain, ++chain->length};
    publication->earlier = sim_find(&machine->publications, cluster);
    sim_insert(pool, &machine->publications, cluster, publication);
    sim_join(pool, &publication->clock, clock);
    Access atomic = sim_access_now(machine, STREAM_PLAIN, ACCESS_UPDATE);
    sim_learn(pool, &publication->clock, atomic.agent, (Progress){.some = atomic.time, .lanes = atomic.lanes});
    for (Chain *other = machine->cluster.chains; other; other = other->next_in_cluster) {
        uint32_t length = known_length(machine, clock, LAYER_FINISHED, other);
        if (other != chain && length) inherit(pool, chain, (ChainPrefix){other, length});
    }
}

static void observe(Machine *machine, ChainPrefix prefix) {
    Chain *chain = prefix.chain;
    if (chain->agent_cluster != machine->cluster.number) {
        chain->agent_cluster = machine->cluster.number;
        chain->agent = sim_new_agent(machine);
        chain->next_in_cluster = machine->cluster.chains;
        machine->cluster.chains = chain;
    }
    sim_learn(&machine->cluster_pool, &machine->warp->order.observed, chain->agent, (Progress){.all = prefix.length});
}

void sim_synchronize_at(Machine *machine, uint64_t address, bool reads, bool writes) {
    const Form *form = machine->form;
    // Floats are sums, not flags, and a tile of them would make a chain for each element.
    if (form->scope != SCOPE_DEVICE || form->types[0]->class == CLASS_FLOAT) return;
    WarpOrder *order = &machine->warp->order;
    uint32_t lane = 1U << machine->lane;
    Key key = {.number = address};
    Chain *chain = sim_find(&machine->chains, key);
    if (chain && reads) {
        observe(machine, (ChainPrefix){chain, chain->length});
        for (uint32_t i = 0; i < chain->inherited_count; i++) observe(machine, chain->inherited[i]);
        if (form->order & ORDER_ACQUIRE) sim_acquire(machine, machine->warp, lane, &order->observed);
    }
    if (!writes || !(form->order & ORDER_RELEASE || order->device_fenced_lanes & lane)) return;
    if (!chain) {
        chain = sim_allocate(&machine->launch_pool, 1, sizeof *chain);
        sim_insert(&machine->launch_pool, &machine->chains, key, chain);
    }
    const Clock *released = &order->at_device_fence;
    if (form->order & ORDER_RELEASE) released = sim_known_by(machine, lane);
    publish(machine, chain, released);
}

// No other cluster is running, so a loop that keeps finding the same values waits for one that has not started.
void sim_note_poll(Machine *machine, uint64_t address, uint64_t value) {
    if (machine->lane != sim_first_lane(machine->lanes)) return;
    Cluster *cluster = &machine->cluster;
    size_t instruction = sim_instruction_number(machine);
    Poll *last = &cluster->polls[(instruction + (size_t)machine->warp->index * 37) % POLL_SLOTS];
    cluster->idle_polls = last->address == address && last->value == value ? cluster->idle_polls + 1 : 0;
    *last = (Poll){address, value};
    if (cluster->idle_polls > MAX_IDLE_POLLS)
        sim_fault(machine,
                  "deadlock: this wait does not seem to end; it has found %llu here %d times, and the blocks that "
                  "started earlier have all finished",
                  (unsigned long long)value, MAX_IDLE_POLLS);
}

// It orders the lanes' own mbarrier.init, and nothing else.
void sim_barrier_init_fence(Machine *machine) {
    machine->warp->order.init_fence_time = machine->warp->time;
    sim_release_stream(machine, STREAM_INIT, machine->lanes, &machine->warp->order.at_fence);
}

void sim_fence(Machine *machine) {
    const Form *form = machine->form;
    WarpOrder *order = &machine->warp->order;
    if (!form->order || form->order & ORDER_ACQUIRE) {
        sim_acquire(machine, machine->warp, machine->lanes, &order->observed_nearby);
        if (form->scope == SCOPE_DEVICE) sim_acquire(machine, machine->warp, machine->lanes, &order->observed);
    }
    if (form->order && !(form->order & ORDER_RELEASE)) return;
    sim_release(machine, machine->lanes, &order->at_fence);
    if (form->scope != SCOPE_DEVICE) return;
    sim_release(machine, machine->lanes, &order->at_device_fence);
    order->device_fenced_lanes |= machine->lanes;
}

static uint64_t updated(const Machine *machine, const Place *place, uint64_t old, uint64_t value) {
    const PtxType *type = machine->form->types[0];
    Operation operation = machine->form->combine;
    if (operation == OP_CAS)
        return old == (value & sim_low_bits(type->bits)) ? sim_source(machine, 3)[machine->lane] : old;
    if (type->class != CLASS_FLOAT) return sim_combine_integers(operation, type, old, value);
    return sim_combine_floats(operation, type, type->bits == 32 && place->buffer, old, value);
}

// A `red.and` or `red.or` that changes bits of just one byte is how part of a byte is stored. It counts as an update of
// that byte alone, which need not have been written. Gives false for any other.
static bool updates_one_byte(Machine *machine, uint64_t value, uint32_t size) {
    const Form *form = machine->form;
    bool clears = form->combine == OP_AND;
    if (form->opcode->operation == OP_LOAD || size != 4 || form->order & ORDER_RELEASE ||
        !(clears || form->combine == OP_OR))
        return false;
    uint32_t changed = clears ? ~(uint32_t)value : (uint32_t)value;
    int byte = changed ? __builtin_ctz(changed) / 8 : 0;
    uint64_t address = sim_address(machine, 0);
    if (changed >> 8 * byte >= UINT8_MAX || address % size) return false;
    if (!changed) return true;
    Place place = sim_locate(machine, form->spaces[0], address + (uint64_t)byte, 1, 1, true);
    Access access = sim_access_now(machine, STREAM_PLAIN, ACCESS_UPDATE);
    sim_touch(machine, &place, &access, NULL);
    uint8_t operand = (uint8_t)(value >> 8 * byte);
    *place.bytes = clears ? *place.bytes & operand : *place.bytes | operand;
    return true;
}

void sim_atomic(Machine *machine) {
    const Form *form = machine->form;
    int returns = form->opcode->operation == OP_LOAD;
    uint32_t element_bytes = (uint32_t)(form->types[0]->bits * form->types[0]->count) / 8,
             size = element_bytes * form->count;
    if (!form->combine || size > MAX_ACCESS_BYTES) sim_fault(machine, "there is no such atomic operation");
    const Slot *values = sim_vector(machine, returns + 1, form->count);
    const Slot *results = returns ? sim_vector(machine, 0, form->count) : NULL;
    uint32_t offsets[WARP_LANES], shared_lanes = 0;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        int lane = machine->lane;
        if (updates_one_byte(machine, sim_row(machine, values[0])[lane], size)) continue;
        Place place = sim_locate(machine, form->spaces[0], sim_address(machine, returns), size, size, true);
        if (!place.buffer && (!place.block || form->count > 1))
            sim_fault(machine, "an atomic must be in global memory, or in shared memory if it is no vector");
        Access access = sim_access_now(machine, STREAM_PLAIN, ACCESS_UPDATE);
        sim_touch(machine, &place, &access, NULL);
        if (place.buffer) sim_synchronize_at(machine, (uintptr_t)place.bytes, returns, true);
        offsets[lane] = place.offset;
        if (place.block) shared_lanes |= access.lanes;
        for (size_t i = 0; i < form->count; i++) {
            uint64_t old = 0;
            memcpy(&old, place.bytes + i * element_bytes, element_bytes);
            uint64_t value = updated(machine, &place, old, sim_row(machine, values[i])[lane]);
            memcpy(place.bytes + i * element_bytes, &value, element_bytes);
            if (results) sim_row(machine, results[i])[lane] = old;
            if (results && place.buffer && !i) sim_note_poll(machine, (uintptr_t)place.bytes, old);
        }
    }
    sim_count_traffic(machine, offsets, shared_lanes, size);
}
