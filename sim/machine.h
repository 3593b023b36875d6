// The state of a launch. Clusters run one after another; the warps of one cluster take turns, and a turn
// lasts until the warp blocks or has run for long. An executor finds its warp, instruction and lanes in the Machine.
#ifndef TL_SIM_MACHINE_H
#define TL_SIM_MACHINE_H

#include "sim/executors.h"
#include "sim/order.h"

enum { WARPGROUP_WARPS = 4, NAMED_BARRIERS = 16, MAX_CLUSTER_BLOCKS = 16, NO_LANE = -1, DEFERRED_BYTES = 1024 };

// As on the hardware, a shared address holds its block's rank in the cluster, and the first 1024 bytes are reserved.
enum { SHARED_BASE = 1024, RANK_SHIFT = 24 };

enum { MAX_ACCESS_BYTES = 16 }; // of one lane

#define ALL_LANES UINT32_MAX

typedef struct Barrier {
    Clock clock;
    uint32_t arrived, expected; // warps; `expected` is 0 for all that have not exited
    uint32_t present;           // a bit for each warp that has arrived
    uint32_t votes, voters;     // of bar.red
} Barrier;

typedef struct Block {
    uint32_t index[3], rank, live_warps;
    int spare_registers; // for one thread, summed over the warps
    uint8_t *shared;
    struct Chunk *shadow;
    struct TensorMemory *tensor_memory; // NULL until it is used
    Barrier barriers[NAMED_BARRIERS];
    Clock at_exit;
    Access *obligations; // accesses to its shared memory that must finish before it exits
    uint32_t obligation_count;
    const Instruction *exit; // the last warp's
    bool has_met_cluster;    // a warp has passed the cluster's barrier, so the other blocks are known to have started
} Block;

// Lanes that are at the same instruction.
typedef struct Path {
    uint32_t next, lanes;
} Path;

struct Warp {
    Block *block;
    uint32_t index; // in the cluster
    uint32_t first_thread, live, time;
    Row *registers;
    uint8_t *local;
    Path paths[WARP_LANES + 1]; // in program order
    int path_count, register_limit;
    const Barrier *waits_at;
    bool is_let_through;    // by the barrier it waited at
    uint32_t votes, voters; // what that barrier counted
    uint32_t cluster_arrivals, cluster_waits;
    uint32_t has_waited; // the lanes that have executed griddepcontrol.wait
    bool times_out;      // its next mbarrier wait gives up
    bool is_parked;      // after a deferred fault
    bool is_apart;       // its paths no longer wait for each other
    struct RegisterUse *register_uses;
    uint32_t wgmma_fence_time;
    uint32_t warpgroup_steps; // the wgmma fences, commits and waits that it has run
    struct Steps *steps;      // in a warpgroup's first warp: which those were, for the warp that is furthest on
    uint32_t unordered_tests; // of mbarriers, that could have come before the end of their phase
    uint32_t pair_step;       // while it waits for its peer block to allocate or free too: the number of that step
    WarpOrder order;
    const Instruction *scatter[WARP_LANES]; // the start of the one that each lane is in, or NULL
    uint32_t scatter_count[WARP_LANES];
};

// The nodes of the lists of accesses in shadow memory.
typedef struct Links {
    Pool *pool;
    struct Link *free;
} Links;

enum { POLL_SLOTS = 256 };

// A read of global memory that is meant to see other blocks' writes.
typedef struct Poll {
    uint64_t address, value;
} Poll;

typedef struct Cluster {
    uint32_t number; // from 1
    uint32_t live_warps, agent_count;
    Block *blocks;
    Warp *warps;
    Links links;
    Table mbarriers, scattered;
    Barrier barrier;
    Clock barrier_passed;
    uint32_t barrier_phase;
    struct Chain *chains; // those that have an agent here
    Clock scratch;
    Poll polls[POLL_SLOTS];        // the last that each instruction made, by a hash
    uint32_t idle_polls;           // since any found something new
    uint64_t instructions, events; // an event is a change that could wake a warp
} Cluster;

typedef struct Traffic {
    uint64_t requests, conflicts;
} Traffic;

struct Machine {
    Failure failure;
    Pool launch_pool, cluster_pool;
    const SimModule *module;
    const SimLaunch *launch;
    const Entry *entry;
    uint32_t block_shape[3], cluster_shape[3], cluster_blocks, block_warps;
    uint8_t *parameters;
    Row *registers;
    Traffic *traffic;                  // by instruction, if it is asked for
    Table decoders;                    // every value of a narrow type, once a product needs them
    Table pages, chains, publications; // of global memory: its shadow, and the ordering through its atomics
    Links global_links;
    const SimBuffer *last_buffer;
    struct Chunk *last_page;
    uint64_t last_page_number;
    char deferred[DEFERRED_BYTES]; // a fault to report unless a race turns out to explain it
    bool has_waited;               // some thread has, for the kernels before this one
    Cluster cluster;

    Warp *warp;
    const Instruction *instruction;
    const Form *form;
    uint32_t lanes;
    int lane; // the one at work, or NO_LANE for the warp as a whole
    Path *path;
    bool is_blocked, waits_for_lanes, explains_waits;
};

// report.c. A fault ends the launch with a message that starts at the running instruction's source line.
_Noreturn void sim_fault(Machine *machine, const char *format, ...) FORMATS(2);
_Noreturn void sim_fault_with(Machine *machine, const Access *other, const char *note, const char *format, ...)
    FORMATS(4);
void sim_defer_fault(Machine *machine, const char *format, ...) FORMATS(2);
void sim_raise_deferred(Machine *machine);
void sim_say_place(const Machine *machine, Failure *failure, const Instruction *instruction, const char *severity);
void sim_report_traffic(Machine *machine);

// schedule.c. A blocked instruction is tried again later; the text is for the report of a deadlock.
void sim_run_cluster(Machine *machine);
void sim_block(Machine *machine, const char *format, ...) FORMATS(2);

void sim_block_index(const Machine *machine, uint32_t cluster, uint32_t rank, uint32_t index[3]); // launch.c
void sim_check_barriers(Machine *machine, Block *block);             // barrier.c: after a warp has exited
Warp *sim_warpgroup(Machine *machine);                               // wgmma.c: the first of the running warp's
void sim_track_registers(Machine *machine);                          // wgmma.c: before each instruction
void sim_step_with_warpgroup(Machine *machine);                      // wgmma.c: at each wgmma fence, commit and wait
void sim_check_warpgroups(Machine *machine, const Block *block);     // wgmma.c: after its last warp has exited
void sim_require_tensor_freed(Machine *machine, const Block *block); // tensor_memory.c: likewise

static inline uint32_t sim_instruction_number(const Machine *machine) {
    return (uint32_t)(machine->instruction - machine->entry->instructions);
}

static inline uint32_t sim_lanes_at_work(const Machine *machine) {
    return machine->lane == NO_LANE ? ALL_LANES : 1U << machine->lane;
}

static inline uint64_t *sim_row(const Machine *machine, Slot slot) {
    return slot >= 0 ? machine->warp->registers[slot] : machine->entry->constants[~slot];
}

static inline const Operand *sim_operand(const Machine *machine, int index) {
    return &machine->instruction->operands[index];
}

static inline bool sim_has_operand(const Machine *machine, int index) {
    return index < machine->instruction->operand_count;
}

// An operand that is left out reads as zero.
static inline const uint64_t *sim_source(const Machine *machine, int index) {
    return sim_row(machine, sim_has_operand(machine, index) ? sim_operand(machine, index)->slots[0] : ZERO_SLOT);
}

static inline const Slot *sim_vector(Machine *machine, int index, int count) {
    const Operand *operand = sim_operand(machine, index);
    if (operand->count != count)
        sim_fault(machine, "operand %d has %d elements, but needs %d", index + 1, operand->count, count);
    return operand->slots;
}

static inline uint32_t sim_true_lanes(const uint64_t *row, bool negated) {
    uint32_t lanes = 0;
    for (int lane = 0; lane < WARP_LANES; lane++) lanes |= (uint32_t)(row[lane] & 1) << lane;
    return negated ? ~lanes : lanes;
}

static inline uint32_t sim_predicate(const Machine *machine, int index) {
    return sim_true_lanes(sim_source(machine, index), sim_operand(machine, index)->negated);
}

static inline int sim_first_lane(uint32_t lanes) {
    return __builtin_ctz(lanes);
}

// Steps machine->lane through a set of lanes: for (uint32_t rest = lanes; sim_next_lane(machine, &rest);)
static inline bool sim_next_lane(Machine *machine, uint32_t *rest) {
    machine->lane = *rest ? sim_first_lane(*rest) : NO_LANE;
    *rest &= *rest - 1;
    return machine->lane != NO_LANE;
}

// Writes the running lanes of a register.
static inline void sim_set(const Machine *machine, Slot slot, const Row values) {
    uint64_t *row = machine->warp->registers[slot];
    if (machine->lanes == ALL_LANES)
        __builtin_memcpy(row, values, sizeof(Row));
    else
        for (uint32_t rest = machine->lanes; rest; rest &= rest - 1)
            row[sim_first_lane(rest)] = values[sim_first_lane(rest)];
}

static inline void sim_set_result(const Machine *machine, const Row values) {
    sim_set(machine, sim_operand(machine, 0)->slots[0], values);
}

static inline uint64_t sim_low_bits(int count) {
    return (unsigned)count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

// Widens an integer of some type to 64 bits, without a branch.
typedef struct Widening {
    uint64_t mask, sign;
} Widening;

static inline Widening sim_widening(const PtxType *type) {
    uint64_t mask = sim_low_bits(type->bits * type->count);
    return (Widening){mask, type->class == CLASS_SIGNED ? mask ^ mask >> 1 : 0};
}

static inline uint64_t sim_widen(Widening widening, uint64_t value) {
    return ((value & widening.mask) ^ widening.sign) - widening.sign;
}

// integer.c and floating.c: one element of an atomic, a reduction or a product.
uint64_t sim_combine_integers(Operation operation, const PtxType *type, uint64_t a, uint64_t b);
uint64_t sim_combine_floats(Operation operation, const PtxType *type, bool flush, uint64_t a, uint64_t b);
uint64_t sim_float_extreme(const Form *form, uint64_t a, uint64_t b); // the form says which
double sim_decode_float(const PtxType *type, uint64_t bits);
uint64_t sim_encode_float(const PtxType *type, double value);
void sim_decode_row(const Form *form, const PtxType *type, const uint64_t *row, int element, double *values);

#endif
