// wgmma. Each warp of the warpgroup computes its own 16 rows at once, reading those rows of A and all of B. Its
// registers then count as in flight until it has waited for them, and its reads until any warp of the group has.
#include "sim/descriptor.h"

#include <string.h>

enum { DIGEST_FACTOR = 1000003, FIRST_STEPS = 64 };
enum { OPERAND_D, OPERAND_A, OPERAND_B, OPERAND_KEEPS_D, OPERAND_SCALE_A, OPERAND_SCALE_B, OPERAND_TRANSPOSES };

typedef struct Event {
    uint32_t time, instruction;
} Event;

typedef struct RegisterUse {
    Event written, touched; // by other instructions
    Event multiplied;       // by a wgmma
    bool is_accumulator;
} RegisterUse;

// The fences, commits and waits that a warpgroup has run, in order.
typedef struct Steps {
    uint32_t count, capacity;
    uint32_t instructions[];
} Steps;

static Event now(const Machine *machine) {
    return (Event){machine->warp->time, sim_instruction_number(machine)};
}

static _Noreturn void report(Machine *machine, Event other, const char *note, const char *problem) {
    Access access = sim_access_now(machine, STREAM_PLAIN, ACCESS_READ);
    access.instruction = other.instruction;
    sim_fault_with(machine, &access, note, "%s", problem);
}

// Products of one shape may follow each other on one accumulator, and any may share an A.
static bool may_overlap(const Machine *machine, const RegisterUse *use, bool accumulates) {
    const Form *earlier = machine->entry->instructions[use->multiplied.instruction].form, *form = machine->form;
    return accumulates == use->is_accumulator && (!accumulates || (earlier->n == form->n && earlier->k == form->k));
}

static void track(Machine *machine, RegisterUse *use, bool is_written, bool is_multiplied) {
    const Warp *warp = machine->warp;
    bool queues = is_multiplied && may_overlap(machine, use, is_written);
    if (use->multiplied.time > warp->order.waited[STREAM_WGMMA][0] && !queues)
        report(machine, use->multiplied, "no wgmma.wait_group has covered this",
               "this uses a register that a wgmma has in flight");
    if (!is_multiplied) {
        use->touched = now(machine);
        if (is_written) use->written = use->touched;
        return;
    }
    Event last = is_written ? use->touched : use->written;
    if (!queues && use->multiplied.time > last.time) last = use->multiplied;
    if (last.time > warp->wgmma_fence_time)
        report(machine, last, "it is used here",
               "missing wgmma.fence: a register of this wgmma has been used since the last fence");
    use->multiplied = now(machine);
    use->is_accumulator = is_written;
}

void sim_track_registers(Machine *machine) {
    Warp *warp = machine->warp;
    if (!warp->register_uses)
        warp->register_uses = sim_allocate(&machine->cluster_pool, machine->entry->register_count, sizeof(RegisterUse));
    bool is_wgmma = machine->form->opcode->execute == sim_wgmma;
    for (int i = 0; i < machine->instruction->operand_count; i++) {
        const Operand *operand = sim_operand(machine, i);
        bool is_multiplied = is_wgmma && (i == OPERAND_D || (i == OPERAND_A && operand->count > 1));
        for (int j = 0; j < operand->count; j++)
            if (operand->slots[j] > SINK_SLOT)
                track(machine, &warp->register_uses[operand->slots[j]], operand->written, is_multiplied);
    }
}

Warp *sim_warpgroup(Machine *machine) {
    uint32_t number = machine->warp->first_thread / WARP_LANES, place = number % WARPGROUP_WARPS;
    if (number - place + WARPGROUP_WARPS > machine->block_warps)
        sim_fault(machine, "this instruction needs a whole warpgroup of 128 threads");
    return machine->warp - place;
}

static void add_step(Machine *machine, Warp *first, uint32_t instruction) {
    const Steps *old = first->steps;
    if (!old || old->count == old->capacity) {
        uint32_t count = old ? old->count : 0, capacity = count ? 2 * count : FIRST_STEPS;
        first->steps = sim_allocate(&machine->cluster_pool, 1, sizeof(Steps) + capacity * sizeof(uint32_t));
        if (old) memcpy(first->steps, old, sizeof(Steps) + count * sizeof(uint32_t));
        first->steps->capacity = capacity;
    }
    first->steps->instructions[first->steps->count++] = instruction;
}

// These instructions are .aligned: all four warps must run the very same ones.
void sim_step_with_warpgroup(Machine *machine) {
    Warp *first = sim_warpgroup(machine);
    uint32_t step = machine->warp->warpgroup_steps++, instruction = now(machine).instruction;
    if (!first->steps || step == first->steps->count) add_step(machine, first, instruction);
    if (first->steps->instructions[step] == instruction) return;
    Access other = {.cluster = machine->cluster.number, .instruction = first->steps->instructions[step], .lanes = 1};
    const Warp *ahead = first;
    while (ahead == machine->warp || ahead->warpgroup_steps <= step) ahead++;
    other.warp = ahead->index;
    sim_fault_with(machine, &other, "another warp ran this instead",
                   "the warps of a warpgroup disagree: all must run the same wgmma fences, commits and waits");
}

void sim_check_warpgroups(Machine *machine, const Block *block) {
    Warp *warps = &machine->cluster.warps[(size_t)block->rank * machine->block_warps];
    for (uint32_t i = 0; i < machine->block_warps; i++) {
        const Steps *steps = warps[i - i % WARPGROUP_WARPS].steps;
        if (!steps || warps[i].warpgroup_steps == steps->count) continue;
        machine->warp = &warps[i];
        machine->instruction = &machine->entry->instructions[steps->instructions[warps[i].warpgroup_steps]];
        sim_fault(machine, "the warps of a warpgroup disagree: warp %u exits without running this, as others did", i);
    }
}

void sim_wgmma_fence(Machine *machine) {
    sim_step_with_warpgroup(machine);
    machine->warp->wgmma_fence_time = machine->warp->time;
}

static Descriptor read_descriptor(Machine *machine, int operand, bool is_mn_major) {
    const uint64_t *row = sim_source(machine, operand);
    uint64_t bits = row[0];
    for (int lane = 1; lane < WARP_LANES; lane++)
        if (row[lane] != bits) sim_fault(machine, "the lanes disagree on a matrix descriptor");
    uint64_t *digest = &machine->warp->order.product_digest;
    *digest = (*digest * DIGEST_FACTOR + bits) * DIGEST_FACTOR + now(machine).instruction;
    Descriptor matrix = sim_descriptor(machine, bits);
    matrix.is_mn_major = is_mn_major;
    return matrix;
}

bool sim_wgmma_exists(const Form *form) {
    const PtxType *type = form->types[1];
    bool is_integer = type->class != CLASS_FLOAT;
    return sim_types_multiply(form) && form->m == WARPGROUP_WARPS * PRODUCT_ROWS &&
           form->k * type->bits == 8 * DEPTH_BYTES && form->n % (is_integer && form->n > 24 ? 16 : 8) == 0;
}

// Floats have a scale for A and for B, and 16-bit ones then a transpose for each operand in shared memory.
static void check_operands(Machine *machine, bool a_is_shared) {
    const PtxType *type = machine->form->types[1];
    int count = type->class != CLASS_FLOAT ? OPERAND_SCALE_A
                : type->bits == 16         ? OPERAND_TRANSPOSES + 1 + a_is_shared
                                           : OPERAND_TRANSPOSES;
    if (machine->instruction->operand_count != count) sim_fault(machine, "this wgmma needs %d operands", count);
    if (!machine->warp->wgmma_fence_time) sim_fault(machine, "missing wgmma.fence before the first wgmma");
}

void sim_wgmma(Machine *machine) {
    const Form *form = machine->form;
    bool a_is_shared = sim_operand(machine, OPERAND_A)->count == 1;
    uint32_t place = (uint32_t)(machine->warp - sim_warpgroup(machine));
    check_operands(machine, a_is_shared);
    Access access = sim_access_now(machine, STREAM_WGMMA, ACCESS_READ);
    Factors factors;
    if (a_is_shared) {
        Descriptor a = read_descriptor(machine, OPERAND_A, sim_source(machine, OPERAND_TRANSPOSES)[0] & 1);
        sim_read_lines(machine, &a, form->types[OPERAND_A], &access, place * PRODUCT_ROWS, PRODUCT_ROWS,
                       (Panels){factors.a[0], (size_t)CORE_LINES * MAX_DEPTH, MAX_DEPTH, 1});
    } else {
        sim_gather_a(machine, PRODUCT_ROWS, &factors);
    }
    if (((int32_t)sim_source(machine, OPERAND_SCALE_A)[0] < 0) !=
        ((int32_t)sim_source(machine, OPERAND_SCALE_B)[0] < 0))
        for (int row = 0; row < PRODUCT_ROWS; row++)
            for (int k = 0; k < form->k; k++) factors.a[row][k] = -factors.a[row][k];

    Descriptor b = read_descriptor(machine, OPERAND_B, sim_source(machine, OPERAND_TRANSPOSES + a_is_shared)[0] & 1);
    uint32_t keeps_d = sim_predicate(machine, OPERAND_KEEPS_D);
    if (keeps_d && keeps_d != ALL_LANES) sim_fault(machine, "the lanes disagree on whether to keep the accumulator");
    int groups = form->n / PRODUCT_COLUMNS, group_registers = form->types[0]->bits / 8;
    const Slot *d = sim_vector(machine, OPERAND_D, groups * group_registers);
    for (int group = 0; group < groups; group++, d += group_registers) {
        sim_read_lines(machine, &b, form->types[OPERAND_B], &access, (uint32_t)group * PRODUCT_COLUMNS, PRODUCT_COLUMNS,
                       (Panels){factors.b[0], 0, 1, PRODUCT_COLUMNS});
        sim_multiply(machine, &factors, PRODUCT_ROWS, d, keeps_d ? d : NULL);
    }
}
