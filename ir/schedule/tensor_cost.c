// The time and the room that a kernel with products takes under a schedule.
//
// An SM runs its blocks in rounds. An iteration of a loop takes as long as the slowest of the SM's parts needs for it:
// the tensor cores, shared memory, the instruction issue, or the path from the L2 cache. All SMs together are also
// bound by that cache and by memory.
#include "ir/schedule/tensor_model.h"

#include <math.h>

enum {
    WORKING_REGISTERS = 24,       // for addresses and counters
    FRAGMENT_REGISTERS = 72,      // for the operands of mma.sync
    SHARED_OVERHEAD = 1024,       // for mbarriers and small buffers
    SHARED_RESERVED = 1024,       // by the driver, for each block
    MOST_PLANNED_REGISTERS = 232, // the last few are for what an epilogue loads
    LANES_IN_SM = 128,
    SPECIAL_FUNCTION_LANES = 16,
};

bool runs_on_wgmma(const Search *s, const Stmt *product) {
    return block_has(&s->survey->wgmma_products, product) && s->schedule.knobs[KNOB_THREADS] % WARPGROUP_THREADS == 0;
}

// ---- Room

static int feed_stages(const Search *s, const Feed *feed) {
    return s->schedule.knobs[KNOB_ROLES] || can_run_ahead(&s->survey->feeds, feed) ? stages_of(feed, &s->schedule) : 1;
}

int64_t shared_bytes_needed(const Search *s) {
    int64_t bytes = s->survey->other_shared_bytes + s->split.shared_bytes + SHARED_OVERHEAD;
    FOR_EACH (feed, s->survey->feeds) bytes += feed->bytes * feed_stages(s, feed);
    return s->schedule.knobs[KNOB_DRAIN] ? bytes + drain_bytes(&s->survey->drains, &s->schedule) : bytes;
}

int64_t shared_bytes_allowed(const Search *s) {
    return (s->device->shared_bytes + SHARED_RESERVED) / larger(s->schedule.knobs[KNOB_BLOCKS_PER_SM], 1) -
           SHARED_RESERVED;
}

static int registers_needed(const Search *s) {
    const Survey *survey = s->survey;
    const int *knobs = s->schedule.knobs;
    int64_t bits = survey->register_bits, working = WORKING_REGISTERS;
    FOR_EACH (product, survey->products)
        if (!runs_on_wgmma(s, *product)) working = WORKING_REGISTERS + FRAGMENT_REGISTERS;
    if (knobs[KNOB_DEFER]) bits += tile_bytes(survey->drains.items[0].store->copy.source->tensor) * 8;
    FOR_EACH (product, survey->products) {
        const View *operand = (*product)->mma.inputs[OPERAND_A];
        bool is_kept = knobs[KNOB_OVERLAP] && product == &survey->products.items[survey->products.count - 1];
        if (is_kept) bits += view_size(operand) * type_bits(operand->type);
    }
    return (int)(bits / WORD_BITS / knobs[KNOB_THREADS] + working);
}

static int registers_allowed(const Search *s) {
    const int *knobs = s->schedule.knobs;
    if (!knobs[KNOB_ROLES]) return registers_for(s->device->target, knobs[KNOB_THREADS], knobs[KNOB_BLOCKS_PER_SM]);
    int given = split_registers(s->device->target, &s->schedule, needs_threads_to_load(&s->survey->feeds)).computing;
    return (int)smaller(given, MOST_PLANNED_REGISTERS);
}

// ---- One iteration, in cycles

static double tensor_cycles(const Search *s, const Stmt *product) {
    const Rates *rates = s->device->target->rates;
    Type type = product->mma.inputs[OPERAND_A]->type;
    double terms = (double)tensor_size(product->mma.accumulator) * (double)mma_extent(product, AXIS_K);
    if (type == TYPE_F32 || type == TYPE_F64) return terms / LANES_IN_SM;
    return terms * type_bits(type) / 16 / (runs_on_wgmma(s, product) ? rates->wgmma_terms : rates->mma_terms);
}

// Each wgmma reads all of its B for 64 rows. With mma.sync each warp reads both sides of a patch that is about square.
static double operand_bytes_read(const Search *s, const Stmt *product) {
    double rows = (double)mma_extent(product, AXIS_M), columns = (double)mma_extent(product, AXIS_N);
    double depth = (double)mma_extent(product, AXIS_K) * type_bits(product->mma.inputs[OPERAND_A]->type) / 8;
    double warps = s->schedule.knobs[KNOB_THREADS] / (double)WARP_THREADS;
    bool reads_a = !in_registers(product->mma.inputs[OPERAND_A]);
    if (!runs_on_wgmma(s, product)) return (1 + reads_a) * sqrt(rows * columns * warps) * depth;
    return (rows / WGMMA_M * columns + reads_a * fmax(rows, warps / WARPGROUP_WARPS * WGMMA_M)) * depth;
}

static double arithmetic_cycles(const Nest *nest) {
    return fmax((double)nest->instructions / LANES_IN_SM, (double)nest->special_functions / SPECIAL_FUNCTION_LANES);
}

typedef struct Pace {
    double ns;
    const char *bound;
} Pace;

static void slow_to(Pace *pace, double ns, const char *bound) {
    if (ns > pace->ns) *pace = (Pace){ns, bound};
}

// The loads of a ring with n stages have n - 1 iterations in which to arrive.
static double latency_ns(const Search *s, const Nest *nest) {
    int stages = 0;
    FOR_EACH (feed, s->survey->feeds)
        if (feed->loop == nest->loop) stages = feed_stages(s, feed);
    return stages > 1 ? s->device->target->rates->latency_ns / (stages - 1.0) : 0;
}

static Pace pace_of(const Search *s, const Nest *nest) {
    const Rates *rates = s->device->target->rates;
    const int *knobs = s->schedule.knobs;
    double tensor = 0, shared_bytes = (double)nest->loaded_bytes,
           arithmetic = arithmetic_cycles(nest) / rates->clock_ghz;
    FOR_EACH (product, nest->products) {
        tensor += tensor_cycles(s, *product) / rates->clock_ghz;
        shared_bytes += operand_bytes_read(s, *product);
    }
    Pace pace = {tensor, "the tensor cores"};
    slow_to(&pace, shared_bytes / BANK_ROW_BYTES / rates->clock_ghz * 0.9, "shared memory");
    // Products run under arithmetic if there are other warps to start them, or if `overlap` starts them early.
    int streams =
        knobs[KNOB_THREADS] / WARPGROUP_THREADS * (int)larger(knobs[KNOB_BLOCKS_PER_SM], 1) + knobs[KNOB_OVERLAP];
    double exposed = fmin(pace.ns, arithmetic) / (double)larger(streams, 1);
    slow_to(&pace, arithmetic, "instructions");
    pace.ns += exposed + (nest->products.count > 1 ? 100.0 / streams : 10);
    slow_to(&pace, (double)nest->loaded_bytes / rates->sm_load_bytes, "loads from the L2 cache");
    double latency = latency_ns(s, nest) / (double)larger(knobs[KNOB_BLOCKS_PER_SM], 1);
    slow_to(&pace, latency, "the latency of loads");
    if (!latency && nest->loaded_bytes && nest->loop) pace.ns += rates->latency_ns;
    return pace;
}

// What a block spends outside its loops. A persistent one loads under the last item's tail.
static double overhead_ns(const Search *s) {
    const Rates *rates = s->device->target->rates;
    const int *knobs = s->schedule.knobs;
    const Nest *outside = &s->survey->nests.items[0];
    double stored = (double)outside->stored_bytes;
    double ns = 200 + (arithmetic_cycles(outside) + stored / BANK_ROW_BYTES) / rates->clock_ghz;
    FOR_EACH (product, outside->products) ns += tensor_cycles(s, *product) / rates->clock_ghz;
    double absorbed = knobs[KNOB_DEFER]   ? stored
                      : knobs[KNOB_DRAIN] ? (double)drain_bytes(&s->survey->drains, &s->schedule)
                                          : 0;
    ns += fmax(stored - absorbed, 0) / rates->memory_bytes / knobs[KNOB_SPLIT];
    if (!knobs[KNOB_PERSIST]) ns += 2 * rates->latency_ns;
    if (knobs[KNOB_SPLIT] > 1) ns += rates->cluster_ns + (double)s->split.shared_bytes / rates->cache_bytes;
    return ns / (double)larger(knobs[KNOB_BLOCKS_PER_SM], 1);
}

// ---- The whole grid

static Expr *ceiling_of(Exprs *x, Expr *a, Expr *b) {
    return expr_binary(x, EXPR_DIV, expr_offset(x, expr_add(x, a, b), -1), b);
}

// A cluster that reaches past the grid is filled out with blocks that work in vain.
static Expr *blocks_run(const Search *s) {
    Exprs *x = s->survey->build->x;
    const int *knobs = s->schedule.knobs;
    Expr *blocks = expr_int(x, knobs[KNOB_SPLIT]);
    for (int axis = 0; axis < 3; axis++) {
        int size = axis == knobs[KNOB_MULTICAST_AXIS] ? knobs[KNOB_MULTICAST] : 1;
        Expr *clusters = expr_div(x, expr_offset(x, s->survey->build->kernel->grid[axis], size - 1), size);
        blocks = expr_binary(x, EXPR_MUL, blocks, expr_scale(x, clusters, size));
    }
    return blocks;
}

static Expr *sm_time(const Search *s, Estimate *estimate) {
    const Survey *survey = s->survey;
    Exprs *x = survey->build->x;
    Expr *average = expr_int(x, llround(overhead_ns(s))), *longest = average;
    double slowest = 0;
    estimate->sm_bound = "starting and ending blocks";
    FOR_EACH (nest, survey->nests) {
        if (!nest->loop) continue;
        Pace pace = pace_of(s, nest);
        int parts = s->schedule.knobs[KNOB_SPLIT];
        average = expr_add(x, average, times(x, expr_div(x, expr_offset(x, nest->average, parts - 1), parts), pace.ns));
        longest = expr_add(x, longest, times(x, expr_div(x, expr_offset(x, nest->longest, parts - 1), parts), pace.ns));
        if (pace.ns > slowest) estimate->sm_bound = pace.bound;
        slowest = fmax(slowest, pace.ns);
    }
    Expr *blocks = blocks_run(s), *sms = kernel_sm_count(x);
    if (longest == average) return expr_binary(x, EXPR_MUL, ceiling_of(x, blocks, sms), average);
    // Blocks of many lengths fill the last round.
    return expr_binary(x, EXPR_MAX, longest, expr_binary(x, EXPR_DIV, expr_binary(x, EXPR_MUL, blocks, average), sms));
}

static Expr *cache_traffic(const Search *s) {
    Exprs *x = s->survey->build->x;
    const int *knobs = s->schedule.knobs;
    Expr *bytes = expr_int(x, 0);
    FOR_EACH (transfer, s->survey->transfers) {
        bool is_multicast = transfer->is_load && !(transfer->axes & 1U << knobs[KNOB_MULTICAST_AXIS]);
        bytes = expr_add(x, bytes,
                         expr_div(x, transfer_bytes(s->survey, transfer), is_multicast ? knobs[KNOB_MULTICAST] : 1));
    }
    return bytes;
}

bool estimate_tensor_kernel(const Search *s, Estimate *estimate) {
    Exprs *x = s->survey->build->x;
    const Rates *rates = s->device->target->rates;
    estimate->registers = registers_needed(s);
    estimate->parts[RESOURCE_SM] = sm_time(s, estimate);
    estimate->parts[RESOURCE_CACHE] = time_to_move(x, cache_traffic(s), rates->cache_bytes);
    estimate->parts[RESOURCE_MEMORY] = time_to_move(x, footprint_bytes(s->survey), rates->memory_bytes);
    estimate->total = total_time(x, rates, estimate->parts);
    if (s->schedule.knobs[KNOB_MULTICAST] > 1) estimate->total = expr_offset(x, estimate->total, rates->cluster_ns);
    return estimate->registers <= registers_allowed(s) && shared_bytes_needed(s) <= shared_bytes_allowed(s);
}
