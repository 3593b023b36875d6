// The order of accesses to tensor memory, by the ISA's "Memory Consistency Model for 5th generation of TensorCore
// operations". An access is ordered before a later one in one of three ways:
//
// - After tcgen05.ld or st comes its wait. For another warp, so do fence::before_thread_sync, a barrier and
//   fence::after_thread_sync.
// - After tcgen05.mma or cp come a commit, a wait on that mbarrier and fence::after_thread_sync.
// - A cp before an mma, or two mmas of one shape on one accumulator, need only be issued in order.
#include "sim/tensor_memory.h"

static bool is_register_move(const Access *access) {
    return access->stream == STREAM_TENSOR_READ || access->stream == STREAM_TENSOR_WRITE;
}

static uint32_t wait_time(const Warp *warp, const Access *move) {
    return move->stream == STREAM_TENSOR_READ ? warp->order.tensor.reads_waited : warp->order.tensor.writes_waited;
}

void sim_tensor_wait(Machine *machine) {
    TensorOrder *order = &machine->warp->order.tensor;
    *(machine->form->opcode->operation == OP_LOAD ? &order->reads_waited : &order->writes_waited) = machine->warp->time;
}

void sim_fence_before_sync(Machine *machine, uint32_t lanes) {
    Warp *warp = machine->warp;
    WarpOrder *order = &warp->order;
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        int lane = sim_first_lane(rest);
        order->waited[STREAM_TENSOR_READ][lane] = order->tensor.reads_waited;
        order->waited[STREAM_TENSOR_WRITE][lane] = order->tensor.writes_waited;
        order->waited[STREAM_TCGEN_ISSUE][lane] = warp->time;
    }
    if (order->agents[STREAM_TCGEN]) sim_access_now(machine, STREAM_TCGEN_ISSUE, ACCESS_READ); // gives it an agent
    // A relaxed arrival is enough to pass these on.
    for (Stream stream = STREAM_TENSOR_READ; stream <= STREAM_TCGEN_ISSUE; stream++)
        sim_release_stream(machine, stream, lanes, &order->at_fence);
}

void sim_tensor_fence_before(Machine *machine) {
    sim_fence_before_sync(machine, machine->lanes);
}

void sim_tensor_fence_after(Machine *machine) {
    Pool *pool = &machine->cluster_pool;
    WarpOrder *order = &machine->warp->order;
    TensorOrder *tensor = &order->tensor;
    bool is_whole = machine->lanes == machine->warp->live;
    Clock *fenced = is_whole ? &tensor->fenced : &tensor->fenced_by_some;
    sim_join(pool, fenced, &order->common);
    sim_join(pool, fenced, &order->observed_nearby);
    if (!is_whole) tensor->some_lanes |= machine->lanes;
    if (!(machine->lanes & order->informed_lanes)) return;
    sim_join(pool, &tensor->fenced_by_some, &order->informed);
    tensor->some_lanes |= machine->lanes & order->informed_lanes;
}

static bool is_behind_fence(const Machine *machine, const Access *earlier, const Access *later) {
    const TensorOrder *order = &machine->warp->order.tensor;
    return sim_clock_covers(&order->fenced, LAYER_FINISHED, earlier) ||
           (!(later->lanes & ~order->some_lanes) && sim_clock_covers(&order->fenced_by_some, LAYER_FINISHED, earlier));
}

static bool is_waited_here(const Machine *machine, const Access *earlier) {
    return is_register_move(earlier) && earlier->warp == machine->warp->index &&
           earlier->time <= wait_time(machine->warp, earlier);
}

// The issue of an mma or a cp, which comes before its completion.
static Access issue_of(const Machine *machine, const Access *access) {
    Access issue = *access;
    issue.stream = STREAM_TCGEN_ISSUE;
    issue.agent = machine->cluster.warps[access->warp].order.agents[STREAM_TCGEN_ISSUE];
    return issue;
}

static _Noreturn void report(Machine *machine, const Access *earlier, const char *verb, uint32_t lane, uint32_t column,
                             bool is_pipelined) {
    const Warp *warp = &machine->cluster.warps[earlier->warp];
    Access issue = issue_of(machine, earlier);
    uint32_t fence_time = 0;
    for (int i = 0; i < WARP_LANES; i++) {
        uint32_t time = warp->order.waited[is_pipelined ? STREAM_TCGEN_ISSUE : earlier->stream][i];
        if (earlier->lanes >> i & 1 && time > fence_time) fence_time = time;
    }
    const char *problem = "race", *note = "no barrier lies between this one's fence and that access";
    if (sim_is_ordered(machine, earlier) || (is_pipelined && sim_is_ordered(machine, &issue))) {
        problem = "missing tcgen05.fence::after_thread_sync";
        note = "a barrier lies between it and this, but no fence follows the barrier";
    } else if (is_register_move(earlier) && earlier->time > wait_time(warp, earlier)) {
        problem = earlier->stream == STREAM_TENSOR_READ ? "missing tcgen05.wait::ld" : "missing tcgen05.wait::st";
        note = "this may still be in flight";
    } else if (!is_register_move(earlier) && !is_pipelined) {
        note = "this may still be in flight: a tcgen05.commit, or a wait on its mbarrier, is missing";
    } else if (earlier->time > fence_time) {
        problem = "missing tcgen05.fence::before_thread_sync";
        note = is_pipelined ? "no fence follows this" : "no fence follows the wait for this";
    }
    sim_fault_with(machine, earlier, note, "%s: this %s of lane %u, column %u of tensor memory is not ordered with %s",
                   problem, verb, lane, column, earlier->kind == ACCESS_READ ? "a read" : "a write");
}

static void require_after(Machine *machine, const Access *earlier, const Access *later, uint32_t lane, uint32_t column,
                          bool is_pipelined) {
    if (is_pipelined && earlier->warp == later->warp && earlier->lanes == later->lanes) return;
    if (is_waited_here(machine, earlier) || is_behind_fence(machine, earlier, later)) return;
    Access issue = issue_of(machine, earlier);
    if (is_pipelined && is_behind_fence(machine, &issue, later)) return;
    report(machine, earlier, later->kind == ACCESS_READ ? "read" : "write", lane, column, is_pipelined);
}

static bool is_product(const Machine *machine, const Access *access) {
    return machine->entry->instructions[access->instruction].form->opcode->execute == sim_tensor_mma;
}

static void remember_read(Machine *machine, BandShadow *shadow, const Access *access) {
    uint32_t i = 0;
    while (i < shadow->read_count &&
           (shadow->reads[i].agent != access->agent || shadow->reads[i].lanes != access->lanes))
        i++;
    if (i == shadow->read_capacity) APPEND(&machine->cluster_pool, shadow->reads, shadow->read_capacity);
    if (i == shadow->read_count) shadow->read_count++;
    shadow->reads[i] = *access;
}

static void touch_band(Machine *machine, BandShadow *shadow, const Access *access, uint32_t accumulator, uint32_t lane,
                       uint32_t column) {
    for (uint32_t i = 0; access->kind == ACCESS_WRITE && i < shadow->read_count; i++)
        require_after(machine, &shadow->reads[i], access, lane, column, false);
    const Access *write = &shadow->write;
    if (write->time) {
        bool is_pipelined = write->stream == STREAM_TCGEN && is_product(machine, access) &&
                            (!shadow->accumulator || shadow->accumulator == accumulator);
        require_after(machine, write, access, lane, column, is_pipelined);
    }
    if (access->kind == ACCESS_READ) {
        remember_read(machine, shadow, access);
        return;
    }
    shadow->read_count = 0;
    shadow->write = *access;
    shadow->accumulator = accumulator;
}

static void require_allocated(Machine *machine, TensorSpan span) {
    const TensorMemory *memory = sim_tensor_memory(machine, span.block);
    bool is_inside = span.lane + span.lanes <= TENSOR_LANES && span.column < TENSOR_COLUMNS &&
                     span.columns <= TENSOR_COLUMNS - span.column;
    for (uint32_t column = span.column; is_inside && column < span.column + span.columns; column++)
        is_inside = memory->allocations[column / ALLOCATION_COLUMNS].columns;
    if (!is_inside)
        sim_fault(machine,
                  "out-of-bounds access to lanes %u to %u, columns %u to %u of %stensor memory: not all are allocated",
                  span.lane, span.lane + span.lanes - 1, span.column, span.column + span.columns - 1,
                  span.block == machine->warp->block ? "" : "the other block's ");
}

void sim_require_tensor_written(Machine *machine, TensorSpan span) {
    if (machine->launch->values_only) return;
    require_allocated(machine, span);
    for (uint32_t lane = span.lane; lane < span.lane + span.lanes; lane += BAND_LANES)
        for (uint32_t column = span.column; column < span.column + span.columns; column++)
            if (!span.block->tensor_memory->shadow[lane / BAND_LANES][column].write.time) {
                sim_defer_fault(machine, "read of lane %u, column %u of tensor memory, which nothing has written", lane,
                                column);
                return;
            }
}

void sim_touch_tensor(Machine *machine, TensorSpan span, const Access *access, uint32_t accumulator) {
    require_allocated(machine, span);
    if (machine->launch->values_only) return;
    if (access->kind == ACCESS_READ) sim_require_tensor_written(machine, span);
    for (uint32_t lane = span.lane; lane < span.lane + span.lanes; lane += BAND_LANES)
        for (uint32_t column = span.column; column < span.column + span.columns; column++)
            touch_band(machine, &span.block->tensor_memory->shadow[lane / BAND_LANES][column], access, accumulator,
                       lane, column);
}

// tcgen05.dealloc is not asynchronous, so it needs no fence::after_thread_sync.
static void require_complete(Machine *machine, const Access *earlier, uint32_t lane, uint32_t column) {
    if (earlier->time && !is_waited_here(machine, earlier) && !sim_is_ordered(machine, earlier))
        report(machine, earlier, "freeing", lane, column, false);
}

void sim_require_tensor_idle(Machine *machine, TensorSpan span) {
    for (uint32_t lane = span.lane; lane < span.lane + span.lanes; lane += BAND_LANES)
        for (uint32_t column = span.column; column < span.column + span.columns; column++) {
            const BandShadow *shadow = &span.block->tensor_memory->shadow[lane / BAND_LANES][column];
            for (uint32_t i = 0; i < shadow->read_count; i++)
                require_complete(machine, &shadow->reads[i], lane, column);
            require_complete(machine, &shadow->write, lane, column);
        }
}
