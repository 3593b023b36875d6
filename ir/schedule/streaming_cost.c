// The time of a kernel that has no product. Memory sets the floor, and a schedule reaches it if each multiprocessor
// issues few enough instructions, and holds enough blocks that some are always waiting for loads. So a block's time is
// counted in two parts: what keeps its multiprocessor busy, and what it spends waiting while other blocks can run.
#include "ir/plan/address.h"
#include "ir/plan/traffic.h"
#include "ir/plan/window.h"
#include "ir/schedule/rewrites.h"
#include "ir/schedule/streaming_model.h"

#include <assert.h>
#include <math.h>

// A multiprocessor's work in a cycle, in threads.
enum { ISSUE_LANES = 128, SPECIAL_FUNCTION_LANES = 16 };
// In instructions, for each thread that takes part.
enum { START_COST = 25, ACCESS_COST = 4, WINDOW_COST = 50, END_COST = 7, RESULT_COST = 8, COMBINATION_COST = 50 };
enum { SPARE_REGISTERS = 10, MOST_TEMPORARIES = 24, RESERVED_SHARED_BYTES = 1024, VECTOR_BYTES = VECTOR_BITS / 8 };
enum { BLOCK_START_CYCLES = 130, BARRIER_CYCLES = 120, SHUFFLE_CYCLES = 25 };
enum { L1_BYTES = 32 << 10 }; // that stay in the L1 cache beside the data that streams through it

// One block of the schedule.
typedef struct Plan {
    const Search *search;
    bool is_misaligned; // by the run-time lengths of rows
    bool has_windows, transposes;
    double threads, pack;
    double lanes;   // that one of the written blocks has
    double share;   // of a divided tile, that a block of a split has
    double padding; // the factor by which the largest tile grows
    int64_t tile_size, vector;
} Plan;

// What running the statements of a nest once takes of a multiprocessor.
typedef struct Work {
    double instructions, special_functions; // for all threads together
    double wavefronts;                      // through the L1 cache and shared memory
    double loaded_bytes;
    double waiting_cycles;  // but not for memory
    double window_bytes[2]; // of the stores, which take turns, and of the loads
    double ring_bytes;
    int ahead;         // the iterations by which its loads run ahead
    double end_values; // the most that a window's ends put in a thread's registers
} Work;

static Plan plan_block(const Search *s, bool is_misaligned) {
    const int *knobs = s->schedule.knobs;
    const Transfer *load = largest_transfer(s->survey, true);
    Plan p = {.search = s,
              .is_misaligned = is_misaligned,
              .has_windows = knobs[KNOB_WINDOWS] >= (is_misaligned ? WINDOWS_IF_MISALIGNED : WINDOWS_ALWAYS),
              .transposes = transposes(s->survey),
              .threads = knobs[KNOB_THREADS],
              .pack = knobs[KNOB_PACK],
              .lanes = fmax((double)knobs[KNOB_THREADS] / knobs[KNOB_PACK], 1),
              .share = s->split.extent && !s->split.loop ? (double)s->split.slice / (double)s->split.extent : 1,
              .tile_size = largest_tile_size(s->survey)};
    p.vector = !load || p.has_windows || is_misaligned ? 1 : rows_of(s->survey, load).vector;
    double size = (double)p.tile_size * p.share, round = p.lanes * (double)p.vector;
    p.padding = fmax(fmin(ceil(size / round) * round, exp2(ceil(log2(size)))), p.lanes) / size;
    return p;
}

// How many times as many elements of a tile a block holds as the source's does.
static double growth(const Plan *p) {
    return p->pack * p->share * p->padding;
}

// ---- Transfers

// Of reading an element for each lane from a window of packed rows.
static int bank_conflicts(const Plan *p, const Rows *rows) {
    int64_t lanes = (int64_t)fmin(p->lanes, WARP_THREADS), last_word = -1;
    int words_in_bank[WARP_THREADS] = {0}, most = 1;
    for (int lane = 0; lane < WARP_THREADS; lane++) {
        int64_t word = (lane / lanes * rows->length + lane % lanes) * rows->element_bytes * 8 / WORD_BITS;
        if (word > last_word) most = (int)larger(most, ++words_in_bank[word % WARP_THREADS]);
        last_word = word;
    }
    return most;
}

static bool is_dense_pack(const Plan *p, const Transfer *transfer, const Rows *rows) {
    return p->pack > 1 && (transfer->axes & 1) && rows->count == 1 && expr_is(rows->whole_length, rows->length);
}

static bool has_window(const Plan *p, const Transfer *transfer, const Rows *rows) {
    Window window;
    bool is_joined = is_dense_pack(p, transfer, rows) && rows->length > 1;
    return p->has_windows &&
           (is_joined || plan_window(p->search->survey->build->x, transfer->view, !transfer->is_load, true, &window));
}

static void count_window(const Plan *p, const Transfer *transfer, const Rows *rows, double elements, Work *work) {
    double copies = transfer->axes & 1 ? p->pack : 1, vector = (double)VECTOR_BYTES / (double)rows->element_bytes;
    bool is_dense = is_dense_pack(p, transfer, rows);
    double count = is_dense ? 1 : (double)rows->count * copies,
           ends = (count > 1 && !transfer->is_load ? 4 : 2) * vector * count;
    double bytes = (double)(view_size(transfer->view) * rows->element_bytes) * copies * p->share;
    bool reads_around = transfer->is_load && rows->count > 1;
    work->instructions += elements * 1.5 + bytes / VECTOR_BYTES * 2 * ACCESS_COST + p->threads * WINDOW_COST +
                          (reads_around ? 2 * count : ends) * END_COST;
    work->wavefronts += elements / WARP_THREADS *
                            (is_dense        ? bank_conflicts(p, rows)
                             : p->transposes ? 2
                                             : 1) +
                        2 * bytes / BANK_ROW_BYTES + (reads_around ? 0 : 3 * count);
    work->waiting_cycles += transfer->is_load ? BARRIER_CYCLES / 2 : 2 * BARRIER_CYCLES;
    work->end_values = fmax(work->end_values, ends / p->threads);
    double *held = &work->window_bytes[transfer->is_load], own = bytes + count * 2 * VECTOR_BYTES;
    *held = transfer->is_load ? *held + own : fmax(*held, own);
}

// The bytes that neighbouring lanes cover together, in one instruction that goes straight to global memory.
static double run_bytes(const Plan *p, const Transfer *transfer, const Rows *rows) {
    double lanes = fmin(p->lanes, WARP_THREADS), vector = (double)smaller(p->vector, rows->vector);
    if (p->transposes) lanes = transfer->is_load && vector > 1 ? 4 : 8;
    if (p->pack > 1 && vector > 1) lanes = fmax(lanes, (double)common_divisor(rows->length / (int64_t)vector, 4));
    bool covers_rows = lanes * vector >= (double)rows->length;
    double elements = covers_rows && is_dense_pack(p, transfer, rows) ? WARP_THREADS * vector
                                                                      : fmin(lanes * vector, (double)rows->length);
    return elements * (double)rows->element_bytes;
}

static void count_transfer(const Plan *p, const Transfer *transfer, Work *work) {
    Rows rows = rows_of(p->search->survey, transfer);
    double size = (double)view_size(transfer->view);
    double elements = size * (view_size(transfer->view) == p->tile_size ? growth(p) : p->pack);
    if (transfer->is_load && (transfer->axes & 1 || p->pack == 1))
        work->loaded_bytes += size * p->pack * p->share * (double)rows.element_bytes;
    if (has_window(p, transfer, &rows)) {
        count_window(p, transfer, &rows, elements, work);
        return;
    }
    double accesses = fmax(elements / (double)smaller(p->vector, rows.vector), p->threads);
    double run = run_bytes(p, transfer, &rows);
    work->instructions += accesses * ACCESS_COST;
    // A store of part of a sector takes the L2 cache as long as one of several.
    double cycles_for_run = transfer->is_load || run >= 2 * SECTOR_BYTES ? 1 : 4;
    // Packed blocks read a scalar each from neighbouring places, and what they all read alike from the same ones.
    bool is_coalesced = size == 1 || (p->pack > 1 && !(transfer->axes & 1));
    double bytes = is_coalesced ? accesses / WARP_THREADS * run : elements * (double)rows.element_bytes;
    work->wavefronts += bytes / fmin(run, LINE_BYTES) * (is_coalesced ? 1 : cycles_for_run);
}

// ---- Reductions

static void count_reduction(const Plan *p, const Stmt *stmt, Work *work) {
    const View *source = first_term(stmt)->source;
    double results = (double)view_size(source) / (double)source->extents[stmt->reduction.mode]->value;
    bool is_along_rows = stmt->reduction.mode == source->rank - 1 || results == 1;
    // How many threads hold a part of each result, and how many results each of them has.
    double sharers = is_along_rows ? fmax(p->lanes / results, fmin(p->lanes, results > 1 ? WARP_THREADS : 1))
                                   : fmax(p->lanes / fmin(results / (double)p->vector, WARP_THREADS), 1);
    double held = results * stmt->reduction.terms.count * p->pack * sharers / p->threads;
    double warps = fmin(is_along_rows ? sharers / WARP_THREADS : p->lanes / WARP_THREADS, sharers);
    double shuffles = log2(sharers / fmax(warps, 1));
    // A scan along rows crosses the lanes once for each vector, and then hands on its prefix and its total.
    if (stmt->kind == STMT_SCAN && is_along_rows && shuffles > 0) {
        double vectors = (double)view_size(source) * growth(p) / (double)p->vector;
        double exchanged = vectors * (shuffles + 2) * stmt->reduction.terms.count;
        work->instructions += 3 * exchanged;
        work->wavefronts += exchanged / WARP_THREADS;
    }
    work->instructions += p->threads * held * (2 * shuffles + (warps > 1 ? 1.25 * warps : 0) + RESULT_COST);
    work->wavefronts += p->threads / WARP_THREADS * held * (shuffles + (warps > 1 ? warps / 4 : 0));
    work->waiting_cycles += shuffles * SHUFFLE_CYCLES + (warps > 1 ? BARRIER_CYCLES : 0);
}

// The stages of a network that compare what two threads hold take a shuffle, or between warps a store and a load.
static void count_sorting(const Plan *p, const Sort *sorting, Work *work) {
    int64_t size = view_size(sorting->source), length = sorting->source->extents[sorting->mode]->value;
    int64_t lines_at_once = common_divisor(size / length, (int64_t)p->lanes);
    assert(lines_at_once > 0); // a block has lanes
    int64_t sharers = common_divisor(length, (int64_t)p->lanes / lines_at_once);
    double exchanges = (double)sorting_stages(sharers),
           barriers = (double)sorting_stages(larger(sharers / WARP_THREADS, 1));
    double elements = fmax((double)size * p->pack, p->threads);
    work->instructions += elements * exchanges;
    work->wavefronts += elements / WARP_THREADS * (exchanges + barriers);
    work->waiting_cycles += exchanges * SHUFFLE_CYCLES + barriers * BARRIER_CYCLES;
}

// Within a warp each element of a shift takes a shuffle and a choice. Between warps it is stored and loaded in vectors,
// with a barrier between.
static void count_shifts(const Plan *p, const Nest *nest, Work *work) {
    double elements = (double)nest->shifted_elements * growth(p);
    bool crosses_warps = p->lanes > WARP_THREADS;
    work->instructions += elements * (crosses_warps ? 2 / (double)p->vector : 1);
    work->wavefronts += elements / WARP_THREADS * (crosses_warps ? 2 : 1);
    work->waiting_cycles += (double)nest->shifts * (crosses_warps ? BARRIER_CYCLES : SHUFFLE_CYCLES);
}

// A feed passes through shared memory. Its loads run ahead if it has stages, and cp.async can do them.
static void count_feed(const Plan *p, const Feed *feed, Work *work) {
    const Search *s = p->search;
    int stages = can_run_ahead(&s->survey->feeds, feed) ? s->schedule.knobs[KNOB_STAGES] : 1;
    if (feed->loop && feed->loop->header.stages) stages = feed->loop->header.stages;
    double bytes = (double)feed->bytes * p->pack * p->share;
    work->ring_bytes += bytes * stages;
    work->wavefronts += 2 * bytes / BANK_ROW_BYTES * (p->vector > 1 ? 1 : 2);
    work->instructions += bytes / VECTOR_BYTES * (p->vector > 1 ? 1 : VECTOR_BYTES);
    work->waiting_cycles += BARRIER_CYCLES;
    if (p->vector > 1) work->ahead = stages - 1;
}

static Work count_nest(const Plan *p, int index, const Block *all) {
    const Survey *survey = p->search->survey;
    const Nest *nest = &survey->nests.items[index];
    Work work = {.instructions = (double)nest->instructions * growth(p) + p->threads * START_COST,
                 .special_functions = (double)nest->special_functions * growth(p)};
    FOR_EACH (transfer, survey->transfers)
        if (transfer->nest == index) count_transfer(p, transfer, &work);
    FOR_EACH (feed, survey->feeds)
        if (feed->loop == nest->loop) count_feed(p, feed, &work);
    FOR_EACH (stmt, *all)
        if (((*stmt)->kind == STMT_REDUCE || (*stmt)->kind == STMT_SCAN) && innermost_loop(*stmt) == nest->loop)
            count_reduction(p, *stmt, &work);
    FOR_EACH (stmt, *all)
        if ((*stmt)->kind == STMT_SORT && innermost_loop(*stmt) == nest->loop)
            count_sorting(p, &(*stmt)->sorting, &work);
    count_shifts(p, nest, &work);
    double combination = COMBINATION_COST + 4.0 * p->search->schedule.knobs[KNOB_SPLIT];
    if (index == 0) work.instructions += p->threads * p->search->split.combinations * combination;
    return work;
}

// ---- A multiprocessor's time

typedef struct Timing {
    Expr *sm, *tail;
    const char *bound;
    int registers;
    int64_t resident; // blocks
    bool fits;
} Timing;

// A copy from one tensor to another has no tile, but passes through registers all the same.
static double words_in_thread(const Plan *p, bool reads_late) {
    const Survey *survey = p->search->survey;
    double values = (double)p->tile_size * growth(p) / p->threads;
    double words = (double)survey->register_bits / WORD_BITS * growth(p) / p->threads;
    // Operands are read only a few at a time if they wait in windows, or if ptxas is short of registers.
    if (reads_late && words > values) words = (words + values) / 2;
    return fmax(words, p->vector > 1 ? values / 2 : values);
}

static double usual_registers(double words) {
    return words + fmin(words / 4, MOST_TEMPORARIES) + SPARE_REGISTERS;
}

bool holds_two_blocks_only_if_told(const Search *s) {
    Plan p = plan_block(s, false);
    double half = s->device->target->sm_registers / (2 * p.threads);
    return 2 * p.threads <= s->device->target->sm_threads && half < MAX_REGISTERS &&
           usual_registers(words_in_thread(&p, true)) - SPARE_REGISTERS <= half &&
           half < usual_registers(words_in_thread(&p, false));
}

static double resident_blocks(const Plan *p, int registers, double shared_bytes) {
    const Target *target = p->search->device->target;
    double by_threads = fmin(target->sm_blocks, floor(target->sm_threads / p->threads));
    double by_registers = floor(target->sm_registers / (p->threads * (double)round_up_to(registers, REGISTER_STEP)));
    double by_shared = floor(target->sm_shared_bytes / (shared_bytes + RESERVED_SHARED_BYTES));
    return fmax(fmin(by_threads, fmin(by_registers, by_shared)), 1);
}

static Expr *iterations_in_block(const Search *s, const Nest *nest) {
    const Stmt *shared = s->split.loop;
    int64_t blocks = shared && nest->loop && (nest->loop == shared || stmt_is_inside(nest->loop, shared))
                         ? s->schedule.knobs[KNOB_SPLIT]
                         : 1;
    return expr_div(s->survey->build->x, expr_offset(s->survey->build->x, nest->average, blocks - 1), blocks);
}

static Expr *blocks_for_each_sm(const Search *s) {
    Exprs *x = s->survey->build->x;
    const int *knobs = s->schedule.knobs;
    Expr *blocks = expr_div(x, expr_offset(x, s->survey->blocks, knobs[KNOB_PACK] - 1), knobs[KNOB_PACK]);
    blocks = expr_offset(x, expr_scale(x, blocks, knobs[KNOB_SPLIT]), -1);
    return expr_offset(x, expr_binary(x, EXPR_DIV, blocks, kernel_sm_count(x)), 1);
}

// What each run of a nest adds to the time for which a block waits, in nanoseconds.
static double waiting_ns(const Plan *p, const Work *work, bool is_outermost) {
    const Search *s = p->search;
    const Rates *rates = s->device->target->rates;
    // A block of few warps cannot use all of the multiprocessor by itself.
    double ns = (work->waiting_cycles + work->instructions / p->threads) / rates->clock_ghz;
    if (work->loaded_bytes > 0)
        ns += (rates->latency_ns + work->loaded_bytes / rates->sm_load_bytes) / 2 / (1 + 2 * work->ahead);
    double combining = s->split.combinations * log2(1.0 + s->schedule.knobs[KNOB_SPLIT]) * rates->cluster_ns;
    return is_outermost ? ns + rates->latency_ns + combining : ns;
}

// The blocks of one wave take turns, so the wave lasts as long as they all keep the multiprocessor busy, or as one of
// them works and waits. The shorter of those is not wholly hidden.
static Expr *time_of_waves(const Search *s, int64_t resident, Expr *busy, Expr *waiting) {
    Exprs *x = s->survey->build->x;
    const Rates *rates = s->device->target->rates;
    bool has_clusters = s->schedule.knobs[KNOB_SPLIT] > 1;
    Expr *start = expr_int(x, llround(has_clusters ? 1.5 * rates->cluster_ns : BLOCK_START_CYCLES / rates->clock_ghz));
    Expr *blocks = blocks_for_each_sm(s), *waves = expr_div(x, expr_offset(x, blocks, resident - 1), resident);
    Expr *working = expr_binary(x, EXPR_MUL, blocks, expr_binary(x, EXPR_MAX, busy, start));
    Expr *idling = expr_binary(x, EXPR_MUL, waves, expr_add(x, waiting, busy));
    Expr *longer = expr_binary(x, EXPR_MAX, working, idling);
    return expr_div(x, expr_add_scaled(x, expr_add(x, working, idling), longer, 2), 4);
}

// Memory is not kept busy while the last blocks finish. That takes long if their lengths differ, or if they come in
// several waves and their loops apply math functions between a load and a store.
static Expr *time_of_tail(const Search *s, int64_t resident, Expr *one_block) {
    Exprs *x = s->survey->build->x;
    one_block = expr_scale(x, one_block, s->schedule.knobs[KNOB_SPLIT]); // a cluster ends no sooner for being split
    bool computes_long = false;
    FOR_EACH (nest, s->survey->nests) {
        if (nest->is_jagged) return one_block;
        computes_long |= nest->loop && nest->special_functions && nest->stored_bytes;
    }
    if (!computes_long) return expr_int(x, 0);
    Expr *has_waves = expr_binary(x, EXPR_LT, expr_int(x, resident), blocks_for_each_sm(s));
    return expr_select(x, has_waves, expr_div(x, one_block, 2), expr_int(x, 0));
}

static Timing time_blocks(const Search *s, bool is_misaligned, const Block *all) {
    const Survey *survey = s->survey;
    const Target *target = s->device->target;
    const Rates *rates = target->rates;
    Exprs *x = survey->build->x;
    Plan p = plan_block(s, is_misaligned);
    int told_blocks = (int)larger(s->schedule.knobs[KNOB_BLOCKS_PER_SM], 1);
    double words = words_in_thread(&p, p.has_windows || told_blocks > 1);
    double most_registers = fmin(MAX_REGISTERS, target->sm_registers / (p.threads * told_blocks));
    double spills = fmax(words + SPARE_REGISTERS - most_registers, 0), window_bytes = 0, end_values = 0, busiest = 0;
    Timing timing = {0};
    Expr *busy = expr_int(x, 0), *waiting = expr_int(x, 0);
    for (int i = 0; i < survey->nests.count; i++) {
        Work work = count_nest(&p, i, all);
        work.wavefronts += spills * p.threads / 2;
        window_bytes = fmax(window_bytes, fmax(work.window_bytes[0], work.window_bytes[1]) + work.ring_bytes);
        end_values = fmax(end_values, work.end_values);
        double issuing = fmax(work.instructions / ISSUE_LANES, work.special_functions / SPECIAL_FUNCTION_LANES);
        double cycles = fmax(issuing, work.wavefronts) + fmin(issuing, work.wavefronts) / 2;
        if (cycles > busiest) timing.bound = issuing > work.wavefronts ? "instructions" : "loads and stores";
        busiest = fmax(busiest, cycles);
        double busy_ns = fmax(cycles / rates->clock_ghz, work.loaded_bytes / rates->sm_load_bytes);
        Expr *iterations = iterations_in_block(s, &survey->nests.items[i]);
        busy = expr_add(x, busy, times(x, iterations, busy_ns));
        waiting = expr_add(x, waiting, times(x, iterations, waiting_ns(&p, &work, i == 0)));
        // Jagged loops are short, so the wait for a ring's first stage shows.
        if (survey->nests.items[i].is_jagged && work.ahead)
            waiting = expr_offset(x, waiting, llround(rates->latency_ns + work.loaded_bytes / rates->sm_load_bytes));
    }
    double shared_bytes = window_bytes + (double)survey->other_shared_bytes * p.pack + (double)s->split.shared_bytes;
    timing.registers = (int)fmin(usual_registers(words) + end_values, most_registers);
    timing.fits = spills == 0 && shared_bytes <= (double)s->device->shared_bytes;
    timing.resident = (int64_t)resident_blocks(&p, timing.registers, shared_bytes);
    timing.sm = time_of_waves(s, timing.resident, busy, waiting);
    timing.tail = time_of_tail(s, timing.resident, expr_add(x, busy, waiting));
    return timing;
}

// ---- The caches and memory

static Expr *is_no_multiple(Exprs *x, const Rows *rows, int64_t bytes) {
    Expr *rest = expr_mod(x, rows->whole_length, larger(bytes / rows->element_bytes, 1));
    return expr_binary(x, EXPR_NE, rest, expr_int(x, 0));
}

// Whether the run-time lengths of rows send a dense tensor to the general variant.
static Expr *has_misaligned_lengths(const Survey *survey) {
    Exprs *x = survey->build->x;
    Expr *is_misaligned = expr_bool(x, false);
    FOR_EACH (transfer, survey->transfers) {
        Rows rows = rows_of(survey, transfer);
        bool takes_any_length = !transfer->nest && is_lone_vector(survey->build->kernel, transfer->view->tensor);
        if (rows.vector > 1 && !expr_is_const(rows.whole_length) && !takes_any_length)
            is_misaligned = expr_binary(x, EXPR_OR, is_misaligned, is_no_multiple(x, &rows, VECTOR_BYTES));
    }
    return is_misaligned;
}

// A short piece of a longer row costs more than its bytes: a whole request to the L2 cache, and in memory a page that
// is opened for little. A store that ends within a sector costs most, since memory must first be read to complete it.
static void add_traffic(const Search *s, bool transposes_directly, const Transfer *transfer, Expr **cache_bytes,
                        Expr **memory_bytes) {
    enum { LEAST_REQUEST = 64, REQUEST_COST = 16, PAGE_COST = 8, HALF_SECTOR_COST = 24, PARTIAL_SECTOR_COST = 100 };
    const Survey *survey = s->survey;
    Exprs *x = survey->build->x;
    Rows rows = rows_of(survey, transfer);
    Expr *bytes = transfer->bytes;
    if (!(transfer->axes & 1)) bytes = expr_div(x, bytes, s->schedule.knobs[KNOB_PACK]);
    // A short vector that the loops of all blocks walk alike stays in the L1 cache.
    if (!transfer->axes && transfer->nest && transfer->view->tensor->rank == 1) {
        Expr *is_short = expr_binary(x, EXPR_LE, bytes_in(x, transfer->view->tensor), expr_int(x, L1_BYTES));
        bytes = expr_select(x, is_short, expr_int(x, 0), bytes);
    }
    *cache_bytes = expr_add(x, *cache_bytes, bytes);
    // The next block continues a single row at once, but the next iteration only later.
    if (rows.count == 1 && (!transfer->nest || rows.length == 1)) return;
    int64_t length = rows.length * rows.element_bytes;
    Expr *is_cut = expr_binary(x, EXPR_LT, expr_int(x, rows.length), rows.whole_length), *none = expr_int(x, 0);
    Expr *pieces = expr_select(x, is_cut, expr_div(x, bytes, length), none);
    *cache_bytes = expr_add_scaled(x, *cache_bytes, pieces, larger(LEAST_REQUEST - length, 0) + REQUEST_COST);
    *memory_bytes = expr_add_scaled(x, *memory_bytes, pieces, PAGE_COST);
    if (transfer->is_load) return;
    Expr *is_off_sector = is_no_multiple(x, &rows, SECTOR_BYTES), *aligned = expr_scale(x, pieces, HALF_SECTOR_COST);
    aligned = expr_select(x, is_off_sector, aligned, none);
    // With no window, a warp of a transpose writes a line at a time, and those are the pieces.
    if (transposes_directly) {
        Expr *lines = expr_div(x, expr_select(x, is_cut, bytes, none), LINE_BYTES);
        aligned = expr_select(x, is_off_sector, expr_scale(x, lines, PARTIAL_SECTOR_COST),
                              expr_scale(x, lines, HALF_SECTOR_COST));
    }
    Expr *misaligned = expr_scale(x, pieces, PARTIAL_SECTOR_COST);
    *memory_bytes =
        expr_add(x, *memory_bytes, expr_select(x, is_no_multiple(x, &rows, VECTOR_BYTES), misaligned, aligned));
}

bool estimate_streaming_kernel(const Search *s, Estimate *estimate) {
    const Survey *survey = s->survey;
    Exprs *x = survey->build->x;
    const Rates *rates = s->device->target->rates;
    Block all = statements_within(x, &survey->build->kernel->body);
    Timing timing = time_blocks(s, false, &all);
    Expr *is_misaligned = has_misaligned_lengths(survey);
    if (!expr_is(is_misaligned, 0)) {
        Timing general = time_blocks(s, true, &all);
        timing.sm = expr_select(x, is_misaligned, general.sm, timing.sm);
        timing.fits &= general.fits;
    }
    const int *knobs = s->schedule.knobs;
    Expr *running =
        expr_div(x, expr_scale(x, kernel_sm_count(x), timing.resident * knobs[KNOB_PACK]), knobs[KNOB_SPLIT]);
    Expr *cache_bytes = expr_int(x, 0), *memory_bytes = expr_add(x, survey->footprint, missed_rereads(survey, running));
    bool transposes_directly = transposes(survey) && s->schedule.knobs[KNOB_WINDOWS] != WINDOWS_ALWAYS;
    FOR_EACH (transfer, survey->transfers) add_traffic(s, transposes_directly, transfer, &cache_bytes, &memory_bytes);
    *estimate = (Estimate){.parts = {[RESOURCE_SM] = timing.sm,
                                     [RESOURCE_CACHE] = time_to_move(x, cache_bytes, rates->cache_bytes),
                                     [RESOURCE_MEMORY] = time_to_move(x, memory_bytes, rates->memory_bytes)},
                           .sm_bound = timing.bound,
                           .registers = timing.registers};
    estimate->parts[RESOURCE_MEMORY] = expr_add(x, estimate->parts[RESOURCE_MEMORY], timing.tail);
    estimate->total = total_time(x, rates, estimate->parts);
    return timing.fits;
}
