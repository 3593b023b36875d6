// The time and the room that a kernel with products takes under a schedule.
//
// An SM runs its blocks in rounds. An iteration of a loop takes as long as the slowest of the SM's parts needs for it:
// the tensor cores, shared memory, the instruction issue, or the path from the L2 cache. All SMs together are also
// bound by that cache and by memory.
#include "ir/schedule/tensor_model.h"

#include <math.h>

enum {
    WORKING_REGISTERS = 24,          // for addresses and counters
    BETWEEN_PRODUCTS_REGISTERS = 12, // for arithmetic in a loop
    EPILOGUE_LOAD_REGISTERS = 16,    // for a bias, of which each thread holds many columns
    FUNCTION_REGISTERS = 12,         // for a math function after the loop
    FRAGMENT_REGISTERS = 80,         // for the operands of mma.sync
    SHARED_OVERHEAD = 1024,          // for mbarriers and small buffers
    SHARED_RESERVED = 1024,          // by the driver, for each block
    MOST_PLANNED_REGISTERS = 232,    // ptxas spills well before it has used them all
    LANES_IN_SM = 128,
    SPECIAL_FUNCTION_LANES = 16,
};

// These and the weights in slowed_time were fitted to GEMMs and attention on an H100; docs/benchmarks.md says how.
enum {
    ITERATION_NS = 3,
    SHORTEST_ITERATION_NS = 110,
    RESULT_WAIT_NS = 240,
    TILE_START_NS = 255,
    BLOCK_START_NS = 520,
    SMS_FOR_EACH_UNUSED = 11
};
enum { PERSISTENT_START_NS = 490, STRIP_NS = 58, PEER_NS = 36 };
static const double RESTART_FACTOR = 1.3, STAGING_PASSES = 2.5, STORE_EFFICIENCY = 0.75;
static const double SHARER_NS = 1.5, MULTICAST_SAVING = 0.86, NARROW_ROW_COST = 0.6;
static const double EXPOSED_SHARED = 0.07, SHARED_EFFICIENCY = 0.5, LATE_LOADS = 0.06;
static const double EXPOSED_ARITHMETIC = 0.7, OVERLAP_WORTH = 3; // in warpgroups

bool runs_on_wgmma(const Search *s, const Stmt *product) {
    return block_has(&s->survey->wgmma_products, product) && s->schedule.knobs[KNOB_THREADS] % WARPGROUP_THREADS == 0;
}

// ---- Room

static int feed_stages(const Search *s, const Feed *feed) {
    return s->schedule.knobs[KNOB_ROLES] || can_run_ahead(&s->survey->feeds, feed) ? stages_of(feed, &s->schedule) : 1;
}

int64_t shared_bytes_needed(const Search *s) {
    int64_t rings = 0;
    FOR_EACH (feed, s->survey->feeds) rings += feed->bytes * feed_stages(s, feed);
    int64_t bytes = s->survey->other_shared_bytes + rings + s->split.shared_bytes + SHARED_OVERHEAD -
                    smaller(rings, s->split.reusing_bytes);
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
    const Nest *outside = &survey->nests.items[0];
    int64_t loaded = outside->loaded_bytes;
    FOR_EACH (feed, survey->feeds) loaded -= feed->loop ? 0 : feed->bytes;
    if (loaded > 0) working += EPILOGUE_LOAD_REGISTERS;
    if (survey->overlapped_loop)
        working += BETWEEN_PRODUCTS_REGISTERS;
    else if (outside->special_functions)
        working += FUNCTION_REGISTERS;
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
    const Target *target = s->device->target;
    int given = knobs[KNOB_ROLES]
                    ? split_registers(target, &s->schedule, needs_threads_to_load(&s->survey->feeds)).computing
                    : registers_for(target, knobs[KNOB_THREADS], knobs[KNOB_BLOCKS_PER_SM]);
    return (int)smaller(given, MOST_PLANNED_REGISTERS);
}

// ---- One iteration

// TMA's wide requests get this much more from the L2 cache than the loads of threads do.
static double load_gain(const Search *s) {
    return s->schedule.knobs[KNOB_ROLES] && target_has(s->device->target, FEATURE_TMA) ? 2 : 1;
}

// TMA moves a tile in rows as wide as its swizzle, and a narrow row costs nearly what a wide one does.
static double request_factor(const Search *s, const Transfer *transfer) {
    if (load_gain(s) == 1) return 1;
    int64_t row_bytes = larger(transfer->row_length * type_bits(transfer->view->type) / 8, 1);
    return 1 +
           NARROW_ROW_COST *
               ((double)BANK_ROW_BYTES / (double)larger(common_divisor(row_bytes, BANK_ROW_BYTES), SECTOR_BYTES) - 1);
}

static bool is_in_nest(const Search *s, const Transfer *transfer, const Nest *nest) {
    return &s->survey->nests.items[transfer->nest] == nest;
}

// What one run of a nest loads, or stores, with narrow rows counted dearer.
static double weighted_bytes(const Search *s, const Nest *nest, bool loads) {
    double bytes = 0;
    FOR_EACH (transfer, s->survey->transfers)
        if (is_in_nest(s, transfer, nest) && transfer->is_load == loads)
            bytes +=
                (double)(view_size(transfer->view) * type_bits(transfer->view->type)) / 8 * request_factor(s, transfer);
    return bytes;
}

static double tensor_ns(const Search *s, const Stmt *product) {
    const Rates *rates = s->device->target->rates;
    Type type = product->mma.inputs[OPERAND_A]->type;
    double terms = (double)tensor_size(product->mma.accumulator) * (double)mma_extent(product, AXIS_K);
    if (type == TYPE_F32 || type == TYPE_F64) return terms / LANES_IN_SM / rates->clock_ghz;
    return terms * type_bits(type) / 16 / (runs_on_wgmma(s, product) ? rates->wgmma_terms : rates->mma_terms);
}

// Each wgmma reads all of its B for 64 rows, and all of its A for as many columns as the registers at launch allow.
// With mma.sync each warp reads both sides of a patch that is about square.
static double operand_bytes_read(const Search *s, const Stmt *product) {
    const int *knobs = s->schedule.knobs;
    double rows = (double)mma_extent(product, AXIS_M), columns = (double)mma_extent(product, AXIS_N);
    double depth = (double)mma_extent(product, AXIS_K) * type_bits(product->mma.inputs[OPERAND_A]->type) / 8;
    double warps = knobs[KNOB_THREADS] / (double)WARP_THREADS;
    bool reads_a = !in_registers(product->mma.inputs[OPERAND_A]);
    if (!runs_on_wgmma(s, product)) return (1 + reads_a) * sqrt(rows * columns * warps) * depth;
    int at_launch = registers_for(s->device->target, knobs[KNOB_THREADS] + WARPGROUP_THREADS * knobs[KNOB_ROLES],
                                  knobs[KNOB_BLOCKS_PER_SM]);
    double passes = ceil(columns / fmax(2.0 * (at_launch - WORKING_REGISTERS), WGMMA_M));
    return (rows / WGMMA_M * columns + reads_a * fmax(rows * passes, warps / WARPGROUP_WARPS * WGMMA_M)) * depth;
}

static double arithmetic_ns(const Search *s, const Nest *nest) {
    return fmax((double)nest->instructions / LANES_IN_SM, (double)nest->special_functions / SPECIAL_FUNCTION_LANES) /
           s->device->target->rates->clock_ghz;
}

typedef struct Pace {
    double ns;
    const char *bound;
} Pace;

static void slow_to(Pace *pace, double ns, const char *bound) {
    if (ns > pace->ns) *pace = (Pace){ns, bound};
}

static int stages_in(const Search *s, const Nest *nest) {
    int stages = 0;
    FOR_EACH (feed, s->survey->feeds)
        if (feed->loop == nest->loop) stages = feed_stages(s, feed);
    return stages;
}

// Arithmetic between products runs under other warps' products, and under its own if `overlap` starts them early. So
// does the wait for each result.
static void add_arithmetic(const Search *s, const Nest *nest, Pace *pace) {
    const int *knobs = s->schedule.knobs;
    double arithmetic = arithmetic_ns(s, nest);
    double streams = fmax((double)knobs[KNOB_THREADS] / WARPGROUP_THREADS, 1) * fmax(knobs[KNOB_BLOCKS_PER_SM], 1) +
                     OVERLAP_WORTH * knobs[KNOB_OVERLAP];
    double exposed = fmin(pace->ns, arithmetic) * fmin(1, EXPOSED_ARITHMETIC / streams);
    slow_to(pace, arithmetic, "instructions");
    pace->ns +=
        exposed + (nest->products.count > 1 ? RESULT_WAIT_NS / fmax(knobs[KNOB_BLOCKS_PER_SM], 1) : ITERATION_NS);
}

static Pace pace_of(const Search *s, const Nest *nest) {
    const Rates *rates = s->device->target->rates;
    double tensor = 0, shared_bytes = (double)nest->loaded_bytes;
    FOR_EACH (product, nest->products) {
        tensor += tensor_ns(s, *product);
        shared_bytes += operand_bytes_read(s, *product);
    }
    double shared = shared_bytes / BANK_ROW_BYTES / rates->clock_ghz;
    Pace pace = {tensor + shared * EXPOSED_SHARED, "the tensor cores"};
    slow_to(&pace, shared * SHARED_EFFICIENCY, "shared memory");
    add_arithmetic(s, nest, &pace);
    if (s->schedule.knobs[KNOB_ROLES]) slow_to(&pace, SHORTEST_ITERATION_NS, "handing over stages");
    slow_to(&pace, weighted_bytes(s, nest, true) / rates->sm_load_bytes / load_gain(s), "loads from the L2 cache");

    // A stage is busy from the start of its load until its product ends, and one more is held while the next starts.
    int stages = stages_in(s, nest);
    double busy = (rates->latency_ns / 2.0 + tensor / (double)larger(nest->products.count, 1)) /
                  fmax(s->schedule.knobs[KNOB_BLOCKS_PER_SM], 1);
    if (stages > 1) {
        slow_to(&pace, busy / (stages - 1), "the latency of loads");
        pace.ns += busy / (stages - 1) * LATE_LOADS;
    }
    if (stages < 2 && nest->loaded_bytes) pace.ns += rates->latency_ns;
    return pace;
}

// ---- Outside the loops

// What each tile of the grid costs. A persistent block loads under the last one's tail.
static double overhead_ns(const Search *s) {
    const Rates *rates = s->device->target->rates;
    const int *knobs = s->schedule.knobs;
    const Nest *outside = &s->survey->nests.items[0];
    double epilogue = arithmetic_ns(s, outside) +
                      STAGING_PASSES * weighted_bytes(s, outside, false) / BANK_ROW_BYTES / rates->clock_ghz;
    double ns = TILE_START_NS + epilogue / knobs[KNOB_SPLIT];
    if (knobs[KNOB_SPLIT] > 1)
        ns += (double)s->split.shared_bytes / rates->cache_bytes / STORE_EFFICIENCY + PEER_NS * knobs[KNOB_SPLIT];
    FOR_EACH (product, outside->products) ns += tensor_ns(s, *product);
    if (outside->loaded_bytes && !knobs[KNOB_LOOKAHEAD]) ns += rates->latency_ns;
    return ns;
}

// What only the first tile and the last pay: finding the tile, filling the first stage, and the last stores.
static double start_and_end_ns(const Search *s) {
    const int *knobs = s->schedule.knobs;
    const Rates *rates = s->device->target->rates;
    double bytes = (double)s->survey->nests.items[0].stored_bytes / knobs[KNOB_SPLIT];
    FOR_EACH (feed, s->survey->feeds) bytes += (double)feed->bytes / 2;
    int strips = knobs[KNOB_DRAIN] ? strips_of(s->survey->drains.items, knobs[KNOB_DRAIN]) : 1;
    // Clusters are slower to launch, and blocks that multicast also wait for each other to start.
    double meetings = (knobs[KNOB_MULTICAST] * knobs[KNOB_SPLIT] > 1 ? 1.4 : 0) + 1.5 * (knobs[KNOB_MULTICAST] > 1);
    return bytes / rates->sm_load_bytes / 3 + STRIP_NS * (strips - 1) + PERSISTENT_START_NS * knobs[KNOB_PERSIST] +
           meetings * rates->cluster_ns;
}

// How long a block waits for one tile's stores before it goes on to the next.
static double store_wait_ns(const Search *s) {
    const int *knobs = s->schedule.knobs;
    double stored = (double)s->survey->nests.items[0].stored_bytes / knobs[KNOB_SPLIT];
    double absorbed = knobs[KNOB_DRAIN] ? (double)drain_bytes(&s->survey->drains, &s->schedule) : 0;
    return knobs[KNOB_DEFER] ? 0
                             : fmax(stored - absorbed, 0) / s->device->target->rates->cache_bytes / STORE_EFFICIENCY;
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

// A cluster lies within one group of SMs, and large ones leave some of each group unused.
static Expr *usable_sms(const Search *s) {
    Exprs *x = s->survey->build->x;
    const int *knobs = s->schedule.knobs;
    Expr *sms = kernel_sm_count(x);
    return knobs[KNOB_SPLIT] * knobs[KNOB_MULTICAST] > 2 ? expr_sub(x, sms, expr_div(x, sms, SMS_FOR_EACH_UNUSED))
                                                         : sms;
}

static int multicast_of(const Search *s, const Transfer *transfer) {
    const int *knobs = s->schedule.knobs;
    return transfer->is_load && !(transfer->axes & 1U << knobs[KNOB_MULTICAST_AXIS]) ? knobs[KNOB_MULTICAST] : 1;
}

// Blocks that read the same lines at the same time queue for them. That shows where one tile of an operand serves the
// whole of a grid that has only a few rows.
static Expr *queueing_ns(const Search *s, const Nest *nest, Expr *running) {
    Exprs *x = s->survey->build->x;
    Expr *rows = expr_binary(x, EXPR_MAX, s->survey->build->kernel->grid[0], expr_int(x, 1));
    FOR_EACH (transfer, s->survey->transfers) {
        if (!transfer->is_load || !is_in_nest(s, transfer, nest) || (transfer->axes & ~1U)) continue;
        Expr *sharers = transfer->axes ? expr_binary(x, EXPR_DIV, running, rows) : running;
        return times(x, sharers, SHARER_NS / s->schedule.knobs[KNOB_SPLIT] / multicast_of(s, transfer));
    }
    return expr_int(x, 0);
}

// The time that an SM works on its tiles, and apart from that the time in which it loads nothing.
typedef struct SmTime {
    Expr *busy, *idle;
} SmTime;

static SmTime sm_time(const Search *s, Estimate *estimate) {
    const Survey *survey = s->survey;
    const int *knobs = s->schedule.knobs;
    Exprs *x = survey->build->x;
    double overhead = overhead_ns(s), resident = fmax(knobs[KNOB_BLOCKS_PER_SM], 1);
    bool restarts = !knobs[KNOB_PERSIST] && resident == 1;
    double restart = restarts ? overhead * RESTART_FACTOR + BLOCK_START_NS : 0;
    double between = store_wait_ns(s) + (restarts ? 0 : knobs[KNOB_PERSIST] ? overhead : overhead / resident);
    Expr *average = expr_int(x, llround(between)), *longest = average;
    Expr *blocks = blocks_run(s), *sms = usable_sms(s), *rounds = ceiling_of(x, blocks, sms);
    double slowest = 0;
    estimate->sm_bound = "starting and ending blocks";
    FOR_EACH (nest, survey->nests) {
        if (!nest->loop) continue;
        Pace pace = pace_of(s, nest);
        int parts = knobs[KNOB_SPLIT];
        Expr *ns = expr_offset(x, queueing_ns(s, nest, expr_binary(x, EXPR_MIN, blocks, sms)), llround(pace.ns));
        average = expr_add(x, average,
                           expr_binary(x, EXPR_MUL, expr_div(x, expr_offset(x, nest->average, parts - 1), parts), ns));
        longest = expr_add(x, longest,
                           expr_binary(x, EXPR_MUL, expr_div(x, expr_offset(x, nest->longest, parts - 1), parts), ns));
        if (pace.ns > slowest) estimate->sm_bound = pace.bound;
        slowest = fmax(slowest, pace.ns);
    }

    // Blocks of many lengths fill the last round.
    Expr *busy = longest == average
                     ? expr_binary(x, EXPR_MUL, rounds, average)
                     : expr_binary(x, EXPR_MAX, longest,
                                   expr_binary(x, EXPR_DIV, expr_binary(x, EXPR_MUL, blocks, average), sms));
    return (SmTime){
        expr_offset(x, busy, -llround(between)),
        expr_offset(x, expr_scale(x, rounds, llround(restart)), llround(overhead + start_and_end_ns(s) - restart))};
}

// TMA makes more requests for rows that straddle lines, and more again for those that straddle sectors. The length of
// a row stands for the pitch, which it is in a compact tensor.
static Expr *with_straddling(Exprs *x, Expr *bytes, const Tensor *tensor) {
    enum { WHOLE = 20 };
    static const struct { int bytes, cost; } units[] = {{SECTOR_BYTES, 7}, {BANK_ROW_BYTES, 4}};
    Expr *parts = expr_int(x, WHOLE), *length = tensor->rank > 1 ? tensor->extents[tensor->rank - 1] : expr_int(x, 0);
    for (int i = 0; i < COUNT_OF(units); i++) {
        Expr *excess = expr_mod(x, length, units[i].bytes * 8 / type_bits(tensor->type));
        parts = expr_add_scaled(x, parts, expr_binary(x, EXPR_MIN, excess, expr_int(x, 1)), units[i].cost);
    }
    // A row that is shorter than a line takes a whole request.
    if (tensor->rank > 1) {
        Expr *line = expr_int(x, BANK_ROW_BYTES * 8 / type_bits(tensor->type)), *one = expr_int(x, 1);
        Expr *shortness = expr_binary(x, EXPR_DIV, line, expr_binary(x, EXPR_MAX, length, one));
        parts = expr_binary(x, EXPR_MUL, parts, expr_binary(x, EXPR_MAX, shortness, one));
    }
    return expr_div(x, expr_binary(x, EXPR_MUL, bytes, parts), WHOLE);
}

static Expr *cache_traffic(const Search *s) {
    Exprs *x = s->survey->build->x;
    Expr *total = expr_int(x, 0);
    FOR_EACH (transfer, s->survey->transfers) {
        Expr *bytes = transfer->bytes;
        if (transfer->is_load && load_gain(s) > 1) bytes = with_straddling(x, bytes, transfer->view->tensor);
        double kept = 1 - MULTICAST_SAVING * (1 - 1.0 / multicast_of(s, transfer));
        total = expr_add(x, total, times(x, bytes, kept * request_factor(s, transfer)));
    }
    return total;
}

// In the grid's own order, each round of blocks reads again what varies along x but not along y. That comes from memory
// if it is too large to have stayed in the cache.
static Expr *memory_traffic(const Search *s) {
    enum { CACHED_BYTES = 24 << 20 };
    Exprs *x = s->survey->build->x;
    Expr *const *grid = s->survey->build->kernel->grid;
    Expr *bytes = s->survey->footprint, *one = expr_int(x, 1);
    FOR_EACH (transfer, s->survey->transfers) {
        if (s->schedule.knobs[KNOB_ORDER] || !transfer->is_load || (transfer->axes & 3U) != 1) continue;
        Expr *whole = bytes_in(x, transfer->view->tensor), *planes = expr_binary(x, EXPR_MAX, grid[2], one);
        Expr *is_large =
            expr_binary(x, EXPR_MIN, expr_div(x, expr_binary(x, EXPR_DIV, whole, planes), CACHED_BYTES), one);
        Expr *rounds = ceiling_of(x, expr_binary(x, EXPR_DIV, blocks_run(s), planes), usable_sms(s));
        Expr *again = expr_offset(x, expr_binary(x, EXPR_MIN, rounds, grid[1]), -1);
        bytes = expr_add(x, bytes, expr_binary(x, EXPR_MUL, whole, expr_binary(x, EXPR_MUL, again, is_large)));
    }
    return bytes;
}

// What comes from memory passes through the cache, and a busy cache and busy SMs slow each other.
static Expr *slowed_time(Exprs *x, Expr *busy, Expr *const *parts) {
    // A sum would be multiplied out wherever it is used, and the loader would evaluate each copy.
    Expr *sm = expr_binary(x, EXPR_MAX, busy, expr_int(x, 1)), *memory = times(x, parts[RESOURCE_MEMORY], 0.94);
    Expr *cache = expr_add(x, parts[RESOURCE_CACHE], times(x, parts[RESOURCE_MEMORY], 0.25));
    Expr *longest = expr_binary(x, EXPR_MAX, expr_binary(x, EXPR_MAX, sm, cache), memory);
    Expr *sum = expr_add(x, expr_add(x, sm, cache), memory);
    return expr_div(x, expr_add_scaled(x, expr_scale(x, sum, 3), longest, 13), 16);
}

bool estimate_tensor_kernel(const Search *s, Estimate *estimate) {
    Exprs *x = s->survey->build->x;
    const Rates *rates = s->device->target->rates;
    estimate->registers = registers_needed(s);
    SmTime sm = sm_time(s, estimate);
    estimate->parts[RESOURCE_SM] = expr_add(x, sm.busy, sm.idle);
    estimate->parts[RESOURCE_CACHE] = time_to_move(x, cache_traffic(s), rates->cache_bytes * load_gain(s));
    estimate->parts[RESOURCE_MEMORY] = time_to_move(x, memory_traffic(s), rates->memory_bytes);
    estimate->total = expr_offset(x, expr_add(x, slowed_time(x, sm.busy, estimate->parts), sm.idle), rates->launch_ns);
    return estimate->registers <= registers_allowed(s) && shared_bytes_needed(s) <= shared_bytes_allowed(s);
}
