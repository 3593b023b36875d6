// Runs the warps of a cluster in turn until all have exited, and reports deadlock. Lanes that branch apart form paths;
// the one earliest in the program runs first, so they meet again where the branches join. A later one runs only if
// the earlier waits for its lanes, or if nothing else in the cluster can.
#include "sim/machine.h"

#include <string.h>

enum {
    TURN_INSTRUCTIONS = 10000,
    DEFAULT_BUDGET = 100000000,
    MAX_TIMEOUTS = 64, // of mbarrier waits, with no event between, before they count as a deadlock
    FEWEST_REGISTERS = 24,
    MOST_REGISTERS = 256,
};

void sim_block(Machine *machine, const char *format, ...) {
    machine->is_blocked = true;
    if (!machine->explains_waits) return;
    va_list arguments;
    va_start(arguments, format);
    sim_say_list(&machine->failure, format, arguments);
    va_end(arguments);
}

static void branch(Machine *machine, uint32_t lanes, const Operand *label) {
    Warp *warp = machine->warp;
    uint32_t target = (uint32_t)label->offset;
    if (lanes == machine->path->lanes) {
        machine->path->next = target;
        return;
    }
    if (machine->form->mode == MODE_UNIFORM)
        sim_fault(machine, "the lanes disagree on a branch that is marked uniform");
    machine->path->lanes &= ~lanes;
    warp->paths[warp->path_count++] = (Path){target, lanes};
}

void sim_branch(Machine *machine) {
    branch(machine, machine->lanes, sim_operand(machine, 0));
}

// A list of targets is kept as an instruction that does nothing, with the labels as its operands.
void sim_indexed_branch(Machine *machine) {
    const Instruction *list = &machine->entry->instructions[sim_operand(machine, 1)->offset];
    const uint64_t *indices = sim_source(machine, 0);
    bool is_list = !strcmp(list->form->mnemonic, "branchtargets");
    for (uint32_t rest = machine->lanes; rest;) {
        uint32_t index = (uint32_t)indices[sim_first_lane(rest)], lanes = 0;
        if (!is_list || index >= (uint32_t)list->operand_count)
            sim_fault(machine, "this branch has no target %u", index);
        for (int lane = 0; lane < WARP_LANES; lane++) lanes |= (uint32_t)((uint32_t)indices[lane] == index) << lane;
        branch(machine, lanes & rest, &list->operands[index]);
        rest &= ~lanes;
    }
}

static void check_register_counts(Machine *machine, const Block *block) {
    const Warp *warps = &machine->cluster.warps[(size_t)block->rank * machine->block_warps];
    for (uint32_t i = 1; i < machine->block_warps; i++)
        if (i % WARPGROUP_WARPS && warps[i].register_limit != warps[i - 1].register_limit)
            sim_fault(machine, "warps %u and %u are in one warpgroup, but have not run the same setmaxnreg", i - 1, i);
}

static void end_block(Machine *machine, Block *block) {
    block->exit = machine->instruction;
    check_register_counts(machine, block);
    sim_check_warpgroups(machine, block);
    sim_require_tensor_freed(machine, block);
    for (uint32_t i = 0; i < block->obligation_count; i++) {
        const Access *access = &block->obligations[i];
        if (sim_clock_covers(&block->at_exit, LAYER_FINISHED, access)) continue;
        const char *what = access->stream == STREAM_BULK_READ  ? "a TMA store may still be reading"
                           : access->stream == STREAM_TMA_LOAD ? "a TMA load may still be writing"
                           : access->stream == STREAM_TCGEN    ? "a tcgen05.mma, cp or commit may still be using"
                                                               : "another block may still be using";
        sim_fault_with(machine, access, "nothing waits for this", "the block exits while %s its shared memory", what);
    }
}

void sim_exit(Machine *machine) {
    Warp *warp = machine->warp;
    Block *block = warp->block;
    sim_release(machine, machine->lanes, &block->at_exit);
    machine->path->lanes &= ~machine->lanes;
    warp->live &= ~machine->lanes;
    machine->cluster.events++;
    if (warp->live) return;
    machine->cluster.live_warps--;
    if (--block->live_warps == 0) end_block(machine, block);
    sim_check_barriers(machine, block);
}

void sim_trap(Machine *machine) {
    machine->lane = sim_first_lane(machine->lanes);
    sim_fault(machine, "the kernel trapped");
}

void sim_nothing(Machine *machine) {
    (void)machine;
}

void sim_await_grids(Machine *machine) {
    machine->warp->has_waited |= machine->lanes;
    machine->has_waited = true;
}

void sim_set_register_count(Machine *machine) {
    Warp *warp = machine->warp;
    uint64_t count = sim_source(machine, 0)[0];
    sim_warpgroup(machine);
    if (count < FEWEST_REGISTERS || count > MOST_REGISTERS || count % 8)
        sim_fault(machine, "a register count is a multiple of 8 from %d to %d", FEWEST_REGISTERS, MOST_REGISTERS);
    int more = (int)count - warp->register_limit;
    if (machine->form->combine == OP_INC ? more < 0 : more > 0)
        sim_fault(machine, "this moves the register count the wrong way: it is %d", warp->register_limit);
    if (more > warp->block->spare_registers) {
        sim_block(machine, "for %d more registers a thread, but only %d are free", more, warp->block->spare_registers);
        return;
    }
    warp->block->spare_registers -= more;
    warp->register_limit = (int)count;
    machine->cluster.events++;
}

// Whether the lanes that must run this instruction together are all here.
static bool converge(Machine *machine, Convergence convergence) {
    Warp *warp = machine->warp;
    uint32_t needed = warp->live;
    if (convergence == CONVERGE_MEMBERS) {
        const uint64_t *masks = sim_source(machine, machine->instruction->operand_count - 1);
        uint32_t members = 0;
        for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
            if (!(masks[machine->lane] >> machine->lane & 1))
                sim_fault(machine, "this lane is not in its own member mask");
            members |= (uint32_t)masks[machine->lane];
        }
        needed &= members;
    }
    if (needed & ~machine->path->lanes) {
        machine->waits_for_lanes = true;
        sim_block(machine, "for lanes 0x%08x, which took another branch", needed & ~machine->path->lanes);
        return false;
    }
    if (convergence == CONVERGE_WARP) needed = ALL_LANES;
    if (needed & ~machine->lanes)
        sim_fault(machine, "lanes 0x%08x must run this instruction together, but only 0x%08x do", needed,
                  machine->lanes);
    if (machine->lanes == warp->live) warp->order.converged_at = warp->time;
    return true;
}

// Runs a path's next instruction, unless it has to wait.
static bool step(Machine *machine, Warp *warp, Path *path) {
    uint32_t here = path->next++;
    const Instruction *instruction = machine->instruction = &machine->entry->instructions[here];
    const Opcode *opcode = instruction->form->opcode;
    machine->warp = warp;
    machine->path = path;
    machine->form = instruction->form;
    machine->lane = NO_LANE;
    machine->lanes = path->lanes;
    machine->is_blocked = machine->waits_for_lanes = false;
    warp->time++;
    if (instruction->guard != SINK_SLOT)
        machine->lanes &= sim_true_lanes(sim_row(machine, instruction->guard), instruction->guard_negated);
    if (!machine->lanes) return true;
    if (opcode->convergence == CONVERGE_NONE || converge(machine, opcode->convergence)) {
        if (machine->entry->has_wgmma && !machine->launch->values_only) sim_track_registers(machine);
        opcode->execute(machine);
    }
    if (machine->is_blocked) path->next = here;
    return !machine->is_blocked;
}

// Puts the paths back in program order, joins those that have met, and drops the empty ones.
static void sort_paths(Warp *warp) {
    int count = 0;
    for (int i = 0; i < warp->path_count; i++) {
        Path path = warp->paths[i];
        if (!path.lanes) continue;
        int place = 0;
        while (place < count && warp->paths[place].next < path.next) place++;
        if (place < count && warp->paths[place].next == path.next) {
            warp->paths[place].lanes |= path.lanes;
            continue;
        }
        for (int later = count++; later > place; later--) warp->paths[later] = warp->paths[later - 1];
        warp->paths[place] = path;
    }
    warp->path_count = count;
    if (count == 1) warp->is_apart = false;
}

static void take_turn(Machine *machine, Warp *warp) {
    uint32_t budget = machine->launch->instruction_budget ? machine->launch->instruction_budget : DEFAULT_BUDGET;
    for (int index = 0, done = 0; index < warp->path_count && done < TURN_INSTRUCTIONS && !warp->is_parked;) {
        if (!step(machine, warp, &warp->paths[index])) {
            if (!machine->waits_for_lanes && !warp->is_apart) return;
            index++;
            continue;
        }
        if (++machine->cluster.instructions > budget)
            sim_fault(machine, "the kernel does not seem to end: this block's warps have run %u instructions", budget);
        if (warp->path_count > 1 || !warp->live) sort_paths(warp);
        index = 0;
        done++;
    }
}

static bool waits_alike(const Warp *a, const Warp *b) {
    return a->block == b->block && a->waits_at == b->waits_at && a->path_count == 1 && b->path_count == 1 &&
           a->paths[0].next == b->paths[0].next;
}

// Tries each waiting instruction once more, this time to have it say what it waits for.
static _Noreturn void report_deadlock(Machine *machine, uint32_t warp_count) {
    sim_raise_deferred(machine);
    Failure *failure = &machine->failure;
    Warp *warps = machine->cluster.warps;
    machine->explains_waits = true;
    bool is_first = true;
    for (uint32_t first = 0, last; first < warp_count; first = last + 1) {
        Warp *warp = &warps[first];
        for (last = first; last + 1 < warp_count && waits_alike(warp, &warps[last + 1]);) last++;
        warp->times_out = false;
        for (int i = 0; i < warp->path_count; i++, is_first = false) {
            const uint32_t *index = warp->block->index;
            if (!is_first) sim_say(failure, "\n");
            sim_say_place(machine, failure, &machine->entry->instructions[warp->paths[i].next],
                          is_first ? "error" : "note");
            sim_say(failure, "%swarp%s %u", is_first ? "deadlock: " : "", last > first ? "s" : "",
                    first % machine->block_warps);
            if (last > first) sim_say(failure, " to %u", last % machine->block_warps);
            sim_say(failure, " of block (%u,%u,%u) wait%s ", index[0], index[1], index[2], last > first ? "" : "s");
            step(machine, warp, &warp->paths[i]);
        }
    }
    sim_escape(failure);
}

void sim_run_cluster(Machine *machine) {
    Cluster *cluster = &machine->cluster;
    uint32_t warp_count = cluster->live_warps;
    for (int timeouts = 0; cluster->live_warps;) {
        uint64_t instructions = cluster->instructions, events = cluster->events;
        for (uint32_t i = 0; i < warp_count; i++) {
            take_turn(machine, &cluster->warps[i]);
            cluster->warps[i].times_out = false;
        }
        if (cluster->events != events) {
            timeouts = 0;
        } else if (cluster->instructions == instructions) {
            // A wait on an mbarrier may be only a peek, so it gets the chance to fail and go on.
            if (++timeouts > MAX_TIMEOUTS) report_deadlock(machine, warp_count);
            for (Warp *warp = cluster->warps; warp < cluster->warps + warp_count; warp++) {
                warp->times_out = true;
                warp->is_apart = warp->path_count > 1;
            }
        }
    }
}
