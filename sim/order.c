// Vector clocks, and the instructions that do nothing but order: commits, waits and the proxy fence.
#include "sim/machine.h"

#include <string.h>

enum { MAX_AGENTS = 65535, CLOCK_STEP = 16 };

static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

uint32_t sim_new_agent(Machine *machine) {
    if (machine->cluster.agent_count == MAX_AGENTS)
        sim_fault(machine, "this block synchronises through more places than the simulator can follow");
    return ++machine->cluster.agent_count;
}

Access sim_access_now(Machine *machine, Stream stream, AccessKind kind) {
    Warp *warp = machine->warp;
    Access access = {.time = warp->time,
                     .cluster = machine->cluster.number,
                     .instruction = sim_instruction_number(machine),
                     .lanes = sim_lanes_at_work(machine),
                     .warp = warp->index,
                     .kind = kind,
                     .stream = stream};
    if (stream < WARP_STREAMS) {
        if (!warp->order.agents[stream]) warp->order.agents[stream] = sim_new_agent(machine);
        access.agent = warp->order.agents[stream];
    }
    return access;
}

static void lengthen(Pool *pool, Clock *clock, uint32_t count) {
    if (count <= clock->count) return;
    uint32_t length = CLOCK_STEP;
    while (length < count) length *= 2;
    Knowledge *agents = sim_allocate(pool, length, sizeof *agents);
    if (clock->count) memcpy(agents, clock->agents, clock->count * sizeof *agents);
    *clock = (Clock){agents, length};
}

static void advance(Progress *into, const Progress *from) {
    into->all = later(into->all, from->all);
    into->reads = later(into->reads, from->reads);
    into->lanes = (into->some > into->all ? into->lanes : 0) | (from->some > into->all ? from->lanes : 0);
    into->some = later(into->some, from->some);
}

void sim_join(Pool *pool, Clock *into, const Clock *from) {
    lengthen(pool, into, from->count);
    for (uint32_t i = 0; i < from->count; i++)
        for (Layer layer = 0; layer < LAYERS; layer++)
            advance(&into->agents[i].layers[layer], &from->agents[i].layers[layer]);
}

void sim_learn(Pool *pool, Clock *into, uint32_t agent, Progress progress) {
    lengthen(pool, into, agent + 1);
    advance(&into->agents[agent].layers[LAYER_FINISHED], &progress);
}

void sim_forget(Clock *clock) {
    if (clock->count) memset(clock->agents, 0, clock->count * sizeof *clock->agents);
}

static bool covers(const Clock *clock, Layer layer, const Access *access, uint32_t lanes) {
    if (access->agent >= clock->count) return false;
    const Progress *progress = &clock->agents[access->agent].layers[layer];
    return access->time <= progress->all || (access->kind == ACCESS_READ && access->time <= progress->reads) ||
           (access->time <= progress->some && !(lanes & ~progress->lanes));
}

bool sim_clock_covers(const Clock *clock, Layer layer, const Access *access) {
    return covers(clock, layer, access, access->lanes);
}

// How far these lanes have waited for their own accesses in an asynchronous stream.
static Progress waited_by(const Warp *warp, Stream stream, uint32_t lanes) {
    const uint32_t *waited = warp->order.waited[stream];
    Progress progress = {0};
    // A warp moves tensor memory as one, so any lane speaks for all.
    if (stream == STREAM_TENSOR_READ || stream == STREAM_TENSOR_WRITE) {
        for (int lane = 0; lane < WARP_LANES; lane++)
            if (lanes >> lane & 1) progress.all = later(progress.all, waited[lane]);
        return progress;
    }
    if (lanes == warp->live) {
        progress.all = UINT32_MAX;
        for (int lane = 0; lane < WARP_LANES; lane++)
            if (lanes >> lane & 1 && waited[lane] < progress.all) progress.all = waited[lane];
    }
    for (int lane = 0; lane < WARP_LANES; lane++) {
        if (!(lanes >> lane & 1) || waited[lane] <= progress.all) continue;
        progress.some = later(progress.some, waited[lane]);
        progress.lanes |= 1U << lane;
    }
    return progress;
}

static Progress done_by(const Warp *warp, uint32_t lanes) {
    return (Progress){lanes == warp->live ? warp->time : 0, warp->order.converged_at, warp->time, lanes};
}

void sim_release_stream(Machine *machine, Stream stream, uint32_t lanes, Clock *into) {
    const Warp *warp = machine->warp;
    if (!warp->order.agents[stream]) return;
    bool is_done = sim_is_synchronous(stream) || stream == STREAM_WAIT;
    sim_learn(&machine->cluster_pool, into, warp->order.agents[stream],
              is_done ? done_by(warp, lanes) : waited_by(warp, stream, lanes));
}

void sim_release(Machine *machine, uint32_t lanes, Clock *into) {
    const WarpOrder *order = &machine->warp->order;
    sim_join(&machine->cluster_pool, into, lanes & order->informed_lanes ? &order->informed : &order->common);
    // wait_for_warpgroup has already put the progress of wgmma in the clock.
    for (Stream stream = 0; stream < WARP_STREAMS; stream++)
        if (stream != STREAM_WGMMA) sim_release_stream(machine, stream, lanes, into);
}

void sim_release_as_ordered(Machine *machine, uint32_t lanes, Clock *into) {
    sim_release_stream(machine, STREAM_WAIT, lanes, into);
    if (machine->form->order == ORDER_STRONG)
        sim_join(&machine->cluster_pool, into, &machine->warp->order.at_fence);
    else
        sim_release(machine, lanes, into);
}

void sim_release_reads_to_tma(Machine *machine, Clock *into) {
    uint32_t agent = machine->warp->order.agents[STREAM_PLAIN];
    lengthen(&machine->cluster_pool, into, agent + 1);
    advance(&into->agents[agent].layers[LAYER_FENCED_SHARED], &(Progress){.reads = machine->warp->time});
}

Clock *sim_known_by(Machine *machine, uint32_t lanes) {
    sim_forget(&machine->cluster.scratch);
    sim_release(machine, lanes, &machine->cluster.scratch);
    return &machine->cluster.scratch;
}

void sim_acquire(Machine *machine, Warp *warp, uint32_t lanes, const Clock *from) {
    Pool *pool = &machine->cluster_pool;
    WarpOrder *order = &warp->order;
    if (lanes == warp->live) {
        sim_join(pool, &order->common, from);
    } else {
        if (!order->informed_lanes) sim_join(pool, &order->informed, &order->common);
        order->informed_lanes |= lanes;
    }
    if (order->informed_lanes) sim_join(pool, &order->informed, from);
}

static const Clock *view_of(const Machine *machine) {
    const WarpOrder *order = &machine->warp->order;
    uint32_t lanes = sim_lanes_at_work(machine);
    return lanes & ~order->informed_lanes ? &order->common : &order->informed;
}

bool sim_is_ordered(const Machine *machine, const Access *earlier) {
    if (machine->launch->values_only) return true;
    const Clock *view = view_of(machine);
    if (earlier->cluster == machine->cluster.number) {
        uint32_t lanes = earlier->lanes;
        const Warp *warp = machine->warp;
        if (earlier->warp == warp->index && earlier->stream < WARP_STREAMS && machine->lane != NO_LANE &&
            (sim_is_synchronous(earlier->stream) ||
             earlier->time <= warp->order.waited[earlier->stream][machine->lane]))
            lanes &= ~(1U << machine->lane);
        if (!lanes || covers(view, LAYER_FINISHED, earlier, lanes)) return true;
    }
    return sim_is_published(machine, view, LAYER_FINISHED, earlier);
}

bool sim_is_fenced(const Machine *machine, Layer layer, const Access *earlier) {
    if (machine->launch->values_only) return true;
    const Clock *view = view_of(machine);
    return (earlier->cluster == machine->cluster.number && sim_clock_covers(view, layer, earlier)) ||
           sim_is_published(machine, view, layer, earlier);
}

void sim_proxy_fence(Machine *machine) {
    Space space = machine->form->spaces[0];
    Clock *known = sim_known_by(machine, machine->lanes);
    for (uint32_t i = 0; i < known->count; i++) {
        Progress finished = known->agents[i].layers[LAYER_FINISHED], *layers = known->agents[i].layers;
        known->agents[i] = (Knowledge){0};
        if (space != SPACE_GLOBAL) layers[LAYER_FENCED_SHARED] = finished;
        if (space == SPACE_GLOBAL || space == SPACE_GENERIC) layers[LAYER_FENCED_GLOBAL] = finished;
    }
    sim_acquire(machine, machine->warp, machine->lanes, known);
}

static Stream grouped_stream(const Machine *machine) {
    Operation operation = machine->form->opcode->operation;
    return operation == OP_WGMMA_GROUP ? STREAM_WGMMA : operation == OP_BULK_GROUP ? STREAM_BULK_READ : STREAM_COPY;
}

void sim_commit_group(Machine *machine) {
    if (grouped_stream(machine) == STREAM_WGMMA) sim_step_with_warpgroup(machine);
    Groups **groups = &machine->warp->order.groups[grouped_stream(machine)];
    if (!*groups) *groups = sim_allocate(&machine->cluster_pool, 1, sizeof **groups);
    if (machine->lanes & 1)
        (*groups)->products[(*groups)->count[0] % GROUP_HISTORY] = machine->warp->order.product_digest;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);)
        (*groups)->times[(*groups)->count[machine->lane]++ % GROUP_HISTORY][machine->lane] = machine->warp->time;
}

// The warps of a warpgroup multiply together, so a group that is complete for one is complete for all.
static bool wait_for_warpgroup(Machine *machine, uint32_t group_count) {
    const Warp *warps = sim_warpgroup(machine);
    for (const Warp *warp = warps; warp < warps + WARPGROUP_WARPS; warp++) {
        const Groups *groups = warp->order.groups[STREAM_WGMMA];
        if (groups && groups->count[0] >= group_count) continue;
        sim_block(machine, "for warp %u of its warpgroup to commit the same products", (unsigned)(warp - warps));
        return false;
    }
    const Groups *own = machine->warp->order.groups[STREAM_WGMMA];
    uint32_t group = (group_count - 1) % GROUP_HISTORY;
    Clock *complete = &machine->cluster.scratch;
    sim_forget(complete);
    for (const Warp *warp = warps; warp < warps + WARPGROUP_WARPS; warp++) {
        const Groups *groups = warp->order.groups[STREAM_WGMMA];
        if (groups->count[0] - group_count < GROUP_HISTORY && groups->products[group] != own->products[group])
            sim_fault(machine, "warp %u of this warpgroup has run another wgmma, or had other descriptors",
                      (unsigned)(warp - warps));
        Progress progress = {.all = groups->times[group][0]};
        for (Stream stream = STREAM_WGMMA; stream <= STREAM_WAIT; stream++)
            if (warp->order.agents[stream])
                sim_learn(&machine->cluster_pool, complete, warp->order.agents[stream], progress);
    }
    sim_acquire(machine, machine->warp, machine->lanes, complete);
    return true;
}

void sim_wait_group(Machine *machine) {
    WarpOrder *order = &machine->warp->order;
    if (machine->form->opcode->operation == OP_WAIT_ALL) sim_commit_group(machine);
    Stream stream = grouped_stream(machine);
    const Groups *groups = order->groups[stream];
    uint64_t pending = sim_source(machine, 0)[sim_first_lane(machine->lanes)];
    if (pending >= GROUP_HISTORY)
        sim_fault(machine, "the simulator follows at most %d pending groups", GROUP_HISTORY - 1);
    if (stream == STREAM_WGMMA) {
        bool has_groups = groups && groups->count[0] > pending;
        if (has_groups && !wait_for_warpgroup(machine, groups->count[0] - (uint32_t)pending)) return;
        sim_step_with_warpgroup(machine);
    }
    if (!groups) return;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        int lane = machine->lane;
        if (groups->count[lane] <= pending) continue;
        uint32_t time = groups->times[(groups->count[lane] - pending - 1) % GROUP_HISTORY][lane];
        order->waited[stream][lane] = later(order->waited[stream][lane], time);
        if (stream == STREAM_BULK_READ && machine->form->mode != MODE_READ)
            order->waited[STREAM_BULK_WRITE][lane] = later(order->waited[STREAM_BULK_WRITE][lane], time);
    }
}
