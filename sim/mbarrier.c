// mbarriers. Their state is kept beside shared memory, where a marker shows that nothing has overwritten them.
#include "sim/memory.h"

#include <string.h>

enum { MBARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1 };

static const char marker[MBARRIER_BYTES] = "mbarrier";

typedef struct Mbarrier {
    Access init;
    uint32_t offset, expected, pending, phase;
    int64_t bytes;  // expected, less those that have come
    uint32_t agent; // of its phases, and of the TMA loads that complete on it
    // By warp, what must come before this phase ends: a wait that saw the last one end, and an addition to its counts.
    Access *waits, *additions;
    Access *sightings; // by warp, the first wait of any kind that saw the last phase end
    Clock gathering, completed;
    Clock senders; // the waits that came before its TMA loads, which the end of their phase makes known
} Mbarrier;

static Place locate(Machine *machine, Space space, uint64_t address) {
    Place place = sim_locate(machine, space, address, MBARRIER_BYTES, MBARRIER_BYTES, true);
    if (!place.block) sim_fault(machine, "an mbarrier must be in shared memory");
    return place;
}

// Only an arrival and an expect_tx may name another block's.
static Place locate_operand(Machine *machine, int operand) {
    Place place = locate(machine, machine->form->spaces[0], sim_address(machine, operand));
    if (place.block == machine->warp->block) return place;
    Executor *execute = machine->form->opcode->execute;
    bool arrives = execute == sim_mbarrier_arrive;
    if (!arrives && execute != sim_mbarrier_expect) sim_fault(machine, "this mbarrier must be the block's own");
    if (arrives && sim_operand(machine, 0)->slots[0] != SINK_SLOT)
        sim_fault(machine, "an arrival at another block's mbarrier has no result");
    Access access = sim_access_now(machine, STREAM_PLAIN, ACCESS_UPDATE);
    sim_oblige(machine, place.block, &access);
    return place;
}

static Key key_of(const Place *place) {
    return (Key){.number = (uintptr_t)place->bytes};
}

static bool is_marked(const Place *place) {
    return memcmp(place->bytes, marker, sizeof marker) == 0;
}

static Mbarrier *find_at(Machine *machine, const Place *place) {
    Mbarrier *barrier = sim_find(&machine->cluster.mbarriers, key_of(place));
    const char *whose = place->block == machine->warp->block ? "" : "another block's ";
    if (!barrier || !is_marked(place))
        sim_fault(machine, "the mbarrier at byte %u of %sshared memory %s", place->offset, whose,
                  barrier ? "has been overwritten or invalidated"
                          : "is not initialised: mbarrier.init, or a barrier after it, is missing");
    if (!sim_is_ordered(machine, &barrier->init))
        sim_fault_with(machine, &barrier->init, "no barrier lies between it and this",
                       "the mbarrier at byte %u of %sshared memory may not be initialised yet", place->offset, whose);
    return barrier;
}

static Mbarrier *find(Machine *machine, int operand) {
    Place place = locate_operand(machine, operand);
    return find_at(machine, &place);
}

static uint32_t count_in(Machine *machine, int operand, uint32_t least) {
    uint32_t count = (uint32_t)sim_source(machine, operand)[machine->lane];
    if (count < least || count > MAX_COUNT)
        sim_fault(machine, "an mbarrier counts from %u to %d, not %u", least, MAX_COUNT, count);
    return count;
}

static size_t cluster_warps(const Machine *machine) {
    return (size_t)machine->cluster_blocks * machine->block_warps;
}

static void require_before_end(Machine *machine, Mbarrier *barrier, Access *steps, const char *risk) {
    for (Access *step = steps; step < steps + cluster_warps(machine); step++) {
        if (step->time && !machine->launch->values_only && !sim_clock_covers(&barrier->gathering, LAYER_FINISHED, step))
            sim_fault_with(machine, step, "nothing makes this come first",
                           "this ends phase %u of the mbarrier at byte %u, while %s", barrier->phase, barrier->offset,
                           risk);
        step->time = 0;
    }
}

static void note_step(Machine *machine, Access *steps, uint32_t lanes) {
    steps[machine->warp->index] = sim_access_now(machine, STREAM_WAIT, ACCESS_READ);
    steps[machine->warp->index].lanes = lanes;
}

static bool follows_end_of(Machine *machine, const Mbarrier *barrier, uint32_t phase) {
    Access end = sim_access_now(machine, STREAM_TMA_LOAD, ACCESS_WRITE);
    end.agent = barrier->agent;
    end.time = phase + 1;
    return sim_is_ordered(machine, &end);
}

// A parity names only the current phase and the one before. So a wait must be ordered after the end of the phase before
// its own, or it would pass at once, and before the end of the next, or it would hang.
static void note_parity_wait(Machine *machine, Mbarrier *barrier, uint32_t lanes) {
    if (barrier->phase > 1 && !follows_end_of(machine, barrier, barrier->phase - 2))
        sim_fault(machine,
                  "this wait for phase %u of the mbarrier at byte %u may pass early, since it does not follow a wait "
                  "for phase %u",
                  barrier->phase - 1, barrier->offset, barrier->phase - 2);
    note_step(machine, barrier->waits, lanes);
}

static void check_phase(Machine *machine, Mbarrier *barrier) {
    machine->cluster.events++;
    if (barrier->bytes > MAX_COUNT || barrier->bytes < -MAX_COUNT)
        sim_fault(machine, "an mbarrier counts at most %d bytes in flight", MAX_COUNT);
    if (barrier->pending || barrier->bytes) return;
    require_before_end(machine, barrier, barrier->waits, "a wait may not have seen the one before");
    require_before_end(machine, barrier, barrier->additions, "a copy may not have been added to it");
    barrier->pending = barrier->expected;
    barrier->phase++;
    memset(barrier->sightings, 0, cluster_warps(machine) * sizeof *barrier->sightings);
    sim_join(&machine->cluster_pool, &barrier->completed, &barrier->senders);
    sim_join(&machine->cluster_pool, &barrier->completed, &barrier->gathering);
    sim_learn(&machine->cluster_pool, &barrier->completed, barrier->agent, (Progress){.all = barrier->phase});
}

// Lanes that wait later count from the first one's time, which may hide a fault but never invents one.
static void note_sighting(Machine *machine, Mbarrier *barrier, uint32_t lanes) {
    Access *sighting = &barrier->sightings[machine->warp->index];
    if (!sighting->time) note_step(machine, barrier->sightings, lanes);
    sighting->lanes |= lanes;
}

// Whether the running lane comes after some lane's wait that saw the last phase end.
static bool follows_sighting(Machine *machine, const Mbarrier *barrier) {
    if (barrier->sightings[machine->warp->index].lanes >> machine->lane & 1) return true;
    for (size_t warp = 0; warp < cluster_warps(machine); warp++) {
        Access one = barrier->sightings[warp];
        for (uint32_t rest = one.lanes; rest; rest &= rest - 1) {
            one.lanes = 1U << sim_first_lane(rest);
            if (sim_is_ordered(machine, &one)) return true;
        }
    }
    return false;
}

static void count_arrivals(Machine *machine, Mbarrier *barrier, uint32_t count) {
    if (count > barrier->pending)
        sim_fault(machine, "too many arrivals: the mbarrier at byte %u expects only %u more in this phase",
                  barrier->offset, barrier->pending);
    if (barrier->phase && !machine->launch->values_only && !follows_sighting(machine, barrier))
        sim_fault(machine,
                  "this arrives in phase %u of the mbarrier at byte %u, but does not follow a wait that has seen phase "
                  "%u end",
                  barrier->phase, barrier->offset, barrier->phase - 1);
    if (machine->form->mode == MODE_NO_COMPLETION && count == barrier->pending && !barrier->bytes)
        sim_fault(machine, "an arrival with .noComplete ends the phase");
    barrier->pending -= count;
    check_phase(machine, barrier);
}

void sim_mbarrier_init(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Place place = locate_operand(machine, 0);
        Mbarrier *barrier = sim_find(&machine->cluster.mbarriers, key_of(&place));
        if (barrier && is_marked(&place))
            sim_fault_with(machine, &barrier->init, "no mbarrier.inval follows this",
                           "the mbarrier at byte %u is initialised again", place.offset);
        barrier = sim_allocate(&machine->cluster_pool, 1, sizeof *barrier);
        barrier->init = sim_access_now(machine, STREAM_INIT, ACCESS_WRITE);
        barrier->offset = place.offset;
        barrier->agent = sim_new_agent(machine);
        size_t warps = cluster_warps(machine);
        barrier->waits = sim_allocate(&machine->cluster_pool, 3 * warps, sizeof *barrier->waits);
        barrier->additions = barrier->waits + warps;
        barrier->sightings = barrier->additions + warps;
        barrier->expected = barrier->pending = count_in(machine, 1, 1);
        sim_touch(machine, &place, &barrier->init, marker);
        sim_insert(&machine->cluster_pool, &machine->cluster.mbarriers, key_of(&place), barrier);
    }
}

void sim_mbarrier_invalidate(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Place place = locate_operand(machine, 0);
        find_at(machine, &place);
        memset(place.bytes, 0, MBARRIER_BYTES);
    }
}

// The running lanes that name the same mbarrier as the one at work, if it is the first of them; else none. So a warp
// that arrives or waits as one joins its clocks once.
static uint32_t lanes_led(const Machine *machine, int operand) {
    const uint64_t *addresses = sim_source(machine, operand);
    uint32_t lanes = 0;
    for (uint32_t rest = machine->lanes; rest; rest &= rest - 1) {
        int lane = sim_first_lane(rest);
        if (addresses[lane] != addresses[machine->lane]) continue;
        if (lane < machine->lane) return 0;
        lanes |= 1U << lane;
    }
    return lanes;
}

void sim_mbarrier_arrive(Machine *machine) {
    Row phases = {0};
    Mbarrier *barriers[WARP_LANES];
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) barriers[machine->lane] = find(machine, 1);
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Mbarrier *barrier = barriers[machine->lane];
        uint32_t lanes = lanes_led(machine, 1), count = 1;
        if (lanes) sim_release_as_ordered(machine, lanes, &barrier->gathering);
        if (machine->form->mode == MODE_EXPECT)
            barrier->bytes += count_in(machine, 2, 0);
        else if (sim_has_operand(machine, 2))
            count = count_in(machine, 2, 1);
        phases[machine->lane] = barrier->phase;
        count_arrivals(machine, barrier, count);
    }
    sim_set_result(machine, phases);
}

void sim_mbarrier_expect(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Mbarrier *barrier = find(machine, 0);
        note_step(machine, barrier->additions, 1U << machine->lane);
        barrier->bytes += count_in(machine, 1, 0);
        check_phase(machine, barrier);
    }
}

void sim_copy_arrive(Machine *machine) {
    Access copies = sim_access_now(machine, STREAM_COPY, ACCESS_WRITE);
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Mbarrier *barrier = find(machine, 0);
        uint32_t lanes = lanes_led(machine, 0);
        Progress progress = {
            .all = lanes == machine->warp->live ? copies.time : 0, .some = copies.time, .lanes = lanes};
        if (lanes) sim_learn(&machine->cluster_pool, &barrier->gathering, copies.agent, progress);
        if (machine->form->mode == MODE_NO_INCREMENT) {
            sim_release_stream(machine, STREAM_WAIT, 1U << machine->lane, &barrier->gathering);
            count_arrivals(machine, barrier, 1);
        } else if (lanes) {
            note_step(machine, barrier->additions, lanes);
        }
    }
}

// The arrival also passes on what its thread has learned, but none of that thread's own loads and stores.
static void commit_to(Machine *machine, Space space, uint64_t address) {
    Place place = locate(machine, space, address);
    Mbarrier *barrier = find_at(machine, &place);
    Access products = sim_access_now(machine, STREAM_TCGEN, ACCESS_UPDATE);
    const WarpOrder *order = &machine->warp->order;
    Pool *pool = &machine->cluster_pool;
    sim_oblige(machine, place.block, &products);
    sim_join(pool, &barrier->gathering, products.lanes & order->informed_lanes ? &order->informed : &order->common);
    sim_learn(pool, &barrier->gathering, products.agent, (Progress){.some = products.time, .lanes = products.lanes});
    for (Stream stream = STREAM_WAIT; stream < WARP_STREAMS; stream++)
        sim_release_stream(machine, stream, products.lanes, &barrier->gathering);
    count_arrivals(machine, barrier, 1);
}

void sim_tensor_commit(Machine *machine) {
    bool multicasts = machine->form->mode == MODE_MULTICAST;
    if (sim_has_operand(machine, 1) != multicasts) sim_fault(machine, "a mask of blocks goes with .multicast::cluster");
    sim_fence_before_sync(machine, machine->lanes);
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        uint64_t address = sim_address(machine, 0);
        if (!multicasts) commit_to(machine, machine->form->spaces[0], address);
        for (uint32_t ranks = multicasts ? sim_multicast_ranks(machine, 1) : 0; ranks; ranks &= ranks - 1)
            commit_to(machine, SPACE_CLUSTER, sim_in_block((uint32_t)__builtin_ctz(ranks), (uint32_t)address));
    }
}

Access sim_complete_bytes(Machine *machine, Stream stream, uint64_t address, uint32_t bytes) {
    Place place = locate(machine, SPACE_CLUSTER, address);
    Mbarrier *barrier = find_at(machine, &place);
    if (stream == STREAM_TMA_LOAD &&
        machine->cluster.warps[barrier->init.warp].order.init_fence_time < barrier->init.time &&
        !sim_is_fenced(machine, LAYER_FENCED_SHARED, &barrier->init))
        sim_fault_with(machine, &barrier->init, "no fence.mbarrier_init or fence.proxy.async follows this",
                       "missing fence: TMA may not see that the mbarrier at byte %u is initialised", barrier->offset);
    Access access = sim_access_now(machine, stream, ACCESS_WRITE);
    access.agent = barrier->agent;
    access.time = barrier->phase + 1;
    sim_oblige(machine, place.block, &access);
    sim_release_stream(machine, STREAM_WAIT, 1U << machine->lane, &barrier->senders);
    barrier->bytes -= bytes;
    check_phase(machine, barrier);
    return access;
}

// On a GPU the warps of a warpgroup test an mbarrier at different times, and may get different answers. So the first
// warp's test now and then comes too early, unless something orders it after the end of the phase. A wgmma instruction
// that depends on the answer then runs in some of the warps only, which is reported.
static bool comes_too_early(Machine *machine, Mbarrier *const *barriers) {
    Warp *warp = machine->warp;
    if (!warp->warpgroup_steps || warp != sim_warpgroup(machine)) return false;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        const Mbarrier *barrier = barriers[machine->lane];
        if (!barrier->phase || follows_end_of(machine, barrier, barrier->phase - 1)) return false;
    }
    // Multiples of the golden ratio pick one test in four, and fall into step with no loop.
    return warp->unordered_tests++ * UINT32_C(0x9e3779b9) >> 30 == 0;
}

// A wait that would fail blocks instead, which spares the spinning, until the scheduler lets it time out.
void sim_mbarrier_wait(Machine *machine) {
    Warp *warp = machine->warp;
    Row is_complete = {0};
    Mbarrier *barriers[WARP_LANES];
    uint32_t passing = 0;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        const Mbarrier *barrier = barriers[machine->lane] = find(machine, 1);
        uint32_t phase = (uint32_t)sim_source(machine, 2)[machine->lane];
        if (machine->form->mode == MODE_PARITY && phase > 1)
            sim_fault(machine, "a phase's parity is 0 or 1, not %u", phase);
        if (machine->form->mode != MODE_PARITY && barrier->phase - phase > 1)
            sim_fault(machine, "this waits for phase %u of the mbarrier at byte %u, which is already in phase %u",
                      phase, barrier->offset, barrier->phase);
        is_complete[machine->lane] =
            machine->form->mode == MODE_PARITY ? (barrier->phase & 1) != phase : barrier->phase > phase;
        passing |= (uint32_t)is_complete[machine->lane] << machine->lane;
        if (is_complete[machine->lane] || warp->times_out) continue;
        sim_block(machine, "for phase %u of the mbarrier at byte %u, which lacks %u of %u arrivals and %lld bytes",
                  barrier->phase, barrier->offset, barrier->pending, barrier->expected, (long long)barrier->bytes);
        return;
    }
    if (passing != machine->lanes) warp->times_out = false;
    if (passing == machine->lanes && comes_too_early(machine, barriers)) {
        sim_set_result(machine, (Row){0});
        return;
    }
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        uint32_t lanes = lanes_led(machine, 1) & passing;
        if (!lanes) continue;
        note_sighting(machine, barriers[machine->lane], lanes);
        if (machine->form->mode == MODE_PARITY) note_parity_wait(machine, barriers[machine->lane], lanes);
        if (machine->form->order == ORDER_STRONG)
            sim_join(&machine->cluster_pool, &warp->order.observed_nearby, &barriers[machine->lane]->completed);
        else
            sim_acquire(machine, warp, lanes, &barriers[machine->lane]->completed);
    }
    sim_set_result(machine, is_complete);
}
