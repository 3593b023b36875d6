// What the simulator tells its caller: faults, with the source lines behind them, and shared-memory traffic by line.
#include "sim/machine.h"

const char *sim_file_of(const SimModule *module, const Location *location) {
    return location->line ? sim_find(&module->files, (Key){.number = location->file}) : NULL;
}

void sim_say_place(const Machine *machine, Failure *failure, const Instruction *instruction, const char *severity) {
    const Location *location = &instruction->location;
    const char *file = sim_file_of(machine->module, location);
    if (file)
        sim_say(failure, "%s:%u:%u: %s: ", file, location->line, location->column, severity);
    else
        sim_say(failure, "PTX line %u: %s: ", location->ptx_line, severity);
}

static void say_actor(const Machine *machine, Failure *failure, const Access *access) {
    const Instruction *instruction = &machine->entry->instructions[access->instruction];
    uint32_t index[3], warp = access->warp % machine->block_warps;
    sim_block_index(machine, access->cluster, access->warp / machine->block_warps, index);
    if (access->lanes == ALL_LANES)
        sim_say(failure, " [warp %u", warp);
    else
        sim_say(failure, " [thread %u", warp * WARP_LANES + (uint32_t)sim_first_lane(access->lanes));
    sim_say(failure, " of block (%u,%u,%u), %s at PTX line %u]", index[0], index[1], index[2],
            instruction->form->mnemonic, instruction->location.ptx_line);
}

static void say_fault(const Machine *machine, Failure *failure, const char *format, va_list arguments) {
    if (!machine->instruction) {
        sim_say(failure, "error: ");
        sim_say_list(failure, format, arguments);
        return;
    }
    sim_say_place(machine, failure, machine->instruction, "error");
    sim_say_list(failure, format, arguments);
    Access actor = {.cluster = machine->cluster.number,
                    .instruction = sim_instruction_number(machine),
                    .lanes = sim_lanes_at_work(machine),
                    .warp = machine->warp->index};
    say_actor(machine, failure, &actor);
}

void sim_raise_deferred(Machine *machine) {
    if (!machine->deferred[0]) return;
    sim_say(&machine->failure, "%s", machine->deferred);
    sim_escape(&machine->failure);
}

void sim_defer_fault(Machine *machine, const char *format, ...) {
    machine->warp->is_parked = true;
    if (machine->deferred[0]) return;
    Failure deferred = {.message = machine->deferred, .size = sizeof machine->deferred};
    va_list arguments;
    va_start(arguments, format);
    say_fault(machine, &deferred, format, arguments);
    va_end(arguments);
}

void sim_fault(Machine *machine, const char *format, ...) {
    sim_raise_deferred(machine);
    va_list arguments;
    va_start(arguments, format);
    say_fault(machine, &machine->failure, format, arguments);
    va_end(arguments);
    sim_escape(&machine->failure);
}

void sim_fault_with(Machine *machine, const Access *other, const char *note, const char *format, ...) {
    Failure *failure = &machine->failure;
    va_list arguments;
    va_start(arguments, format);
    say_fault(machine, failure, format, arguments);
    va_end(arguments);
    sim_say(failure, "\n");
    sim_say_place(machine, failure, &machine->entry->instructions[other->instruction], "note");
    sim_say(failure, "%s", note);
    say_actor(machine, failure, other);
    sim_escape(failure);
}

void sim_report_traffic(Machine *machine) {
    const Entry *entry = machine->entry;
    // Each line's traffic is gathered at the first of its instructions.
    Table lines = {0};
    for (uint32_t i = 0; i < entry->instruction_count; i++) {
        Traffic *traffic = &machine->traffic[i];
        if (!traffic->requests) continue;
        const Location *location = &entry->instructions[i].location;
        Key key = {.number = (uint64_t)location->file << 32 | location->line};
        Traffic *first = sim_find(&lines, key);
        if (first) {
            first->requests += traffic->requests;
            first->conflicts += traffic->conflicts;
            traffic->requests = 0;
        } else {
            sim_insert(&machine->launch_pool, &lines, key, traffic);
        }
    }
    for (uint32_t i = 0; i < entry->instruction_count; i++) {
        const Traffic *traffic = &machine->traffic[i];
        if (!traffic->requests) continue;
        const Location *location = &entry->instructions[i].location;
        const char *file = sim_file_of(machine->module, location);
        machine->launch->on_shared_traffic(machine->launch->user, file ? file : "", (int)location->line,
                                           traffic->requests, traffic->conflicts);
    }
}
