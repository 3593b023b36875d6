// The barriers of a warp, a block and a cluster. Warps arrive whole, and those that have exited are not waited for.
#include "sim/machine.h"

// After a barrier of all its lanes, what some of them knew is common knowledge.
static void pass(Machine *machine, Warp *warp, uint32_t lanes, const Clock *clock) {
    if (lanes == warp->live) warp->order.informed_lanes = 0;
    sim_acquire(machine, warp, lanes, clock);
}

void sim_warp_barrier(Machine *machine) {
    const uint64_t *masks = sim_source(machine, 0);
    for (uint32_t rest = machine->lanes; rest;) {
        uint32_t members = (uint32_t)masks[sim_first_lane(rest)] & machine->lanes;
        pass(machine, machine->warp, members, sim_known_by(machine, members));
        rest &= ~members;
    }
}

static uint32_t expected_at(const Block *block, const Barrier *barrier) {
    return barrier->expected ? barrier->expected : block->live_warps;
}

static void check_barrier(Machine *machine, Block *block, Barrier *barrier) {
    if (!barrier->arrived || barrier->arrived < expected_at(block, barrier)) return;
    Warp *warps = &machine->cluster.warps[(size_t)block->rank * machine->block_warps];
    for (Warp *warp = warps; warp < warps + machine->block_warps; warp++) {
        if (warp->waits_at != barrier) continue;
        pass(machine, warp, warp->live, &barrier->clock);
        warp->waits_at = NULL;
        warp->is_let_through = true;
        warp->votes = barrier->votes;
        warp->voters = barrier->voters;
    }
    sim_forget(&barrier->clock);
    *barrier = (Barrier){.clock = barrier->clock};
}

static void check_cluster_barrier(Machine *machine) {
    Cluster *cluster = &machine->cluster;
    if (!cluster->barrier.arrived) return;
    for (uint32_t i = 0; i < machine->cluster_blocks * machine->block_warps; i++)
        if (cluster->warps[i].live && cluster->warps[i].cluster_arrivals == cluster->barrier_phase) return;
    sim_join(&machine->cluster_pool, &cluster->barrier_passed, &cluster->barrier.clock);
    cluster->barrier.arrived = 0;
    cluster->barrier_phase++;
}

void sim_check_barriers(Machine *machine, Block *block) {
    for (int i = 0; i < NAMED_BARRIERS; i++) check_barrier(machine, block, &block->barriers[i]);
    check_cluster_barrier(machine);
}

static void arrive(Machine *machine, Barrier *barrier, bool reduces) {
    int count_operand = reduces + 1;
    uint32_t threads = 0;
    if (sim_has_operand(machine, count_operand + reduces)) {
        threads = (uint32_t)sim_source(machine, count_operand)[sim_first_lane(machine->lanes)];
        if (!threads || threads % WARP_LANES)
            sim_fault(machine, "a barrier's thread count is a multiple of 32, not %u", threads);
    }
    const Block *block = machine->warp->block;
    uint32_t earlier = expected_at(block, barrier);
    barrier->expected = threads / WARP_LANES;
    if (barrier->arrived && earlier != expected_at(block, barrier))
        sim_fault(machine, "this barrier is for %u threads, but other warps came to it for %u",
                  expected_at(block, barrier) * WARP_LANES, earlier * WARP_LANES);
    if (barrier->arrived && reduces != (barrier->voters > 0))
        sim_fault(machine, "some warps come to this barrier with a reduction, and others without");
    uint32_t own = 1U << machine->warp->first_thread / WARP_LANES;
    if (barrier->present & own) sim_fault(machine, "this warp arrives again before the barrier has completed");
    barrier->present |= own;
    barrier->arrived++;
    if (reduces) {
        uint32_t votes = sim_predicate(machine, machine->instruction->operand_count - 1) & machine->lanes;
        barrier->votes += (uint32_t)__builtin_popcount(votes);
        barrier->voters += (uint32_t)__builtin_popcount(machine->lanes);
    }
    sim_release(machine, machine->lanes, &barrier->clock);
    // Reads have returned their values at this barrier. At an mbarrier they may not have.
    sim_release_reads_to_tma(machine, &barrier->clock);
    machine->cluster.events++;
}

void sim_barrier(Machine *machine) {
    const Form *form = machine->form;
    Warp *warp = machine->warp;
    bool reduces = form->opcode->operation == OP_REDUCE, waits = form->opcode->operation != OP_ARRIVE;
    uint32_t number = (uint32_t)sim_source(machine, reduces)[sim_first_lane(machine->lanes)];
    if (number >= NAMED_BARRIERS) sim_fault(machine, "there is no barrier %u: a block has %d", number, NAMED_BARRIERS);
    Barrier *barrier = &warp->block->barriers[number];
    if (!warp->waits_at && !warp->is_let_through) {
        arrive(machine, barrier, reduces);
        if (waits) warp->waits_at = barrier;
        check_barrier(machine, warp->block, barrier);
    }
    if (warp->waits_at) {
        sim_block(machine, "at barrier %u, which has %u of its %u warps", number, barrier->arrived,
                  expected_at(warp->block, barrier));
        return;
    }
    warp->is_let_through = false;
    if (!reduces) return;
    uint32_t value = form->combine == OP_AND  ? warp->votes == warp->voters
                     : form->combine == OP_OR ? warp->votes > 0
                                              : warp->votes;
    Row result;
    for (int lane = 0; lane < WARP_LANES; lane++) result[lane] = value;
    sim_set_result(machine, result);
}

void sim_cluster_barrier(Machine *machine) {
    Cluster *cluster = &machine->cluster;
    Warp *warp = machine->warp;
    bool has_arrived = warp->cluster_arrivals > warp->cluster_waits;
    if (machine->form->opcode->operation == OP_ARRIVE) {
        if (has_arrived) sim_fault(machine, "a second arrival at the cluster's barrier, with no wait between");
        sim_release_as_ordered(machine, machine->lanes, &cluster->barrier.clock);
        warp->cluster_arrivals++;
        cluster->barrier.arrived++;
        cluster->events++;
        check_cluster_barrier(machine);
    } else if (!has_arrived) {
        sim_fault(machine, "a wait at the cluster's barrier, with no arrival before it");
    } else if (cluster->barrier_phase < warp->cluster_arrivals) {
        sim_block(machine, "at the cluster's barrier, which has %u of its %u warps", cluster->barrier.arrived,
                  cluster->live_warps);
    } else {
        warp->cluster_waits++;
        warp->block->has_met_cluster = true;
        sim_acquire(machine, warp, machine->lanes, &cluster->barrier_passed);
    }
}
