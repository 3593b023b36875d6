// The choices and the cost of a kernel that has no product, and so is bound by memory.
#include "ir/schedule/options.h"

enum { BITS_IN_THREAD = 64 * WORD_BITS, WORKING_REGISTERS = 24 };

static Proposal propose(const Search *search, Knob knob) {
    if (knob != KNOB_THREADS) return (Proposal){1, knob_table[knob].most == 1, {knob_table[knob].neutral}, {1}};
    int threads = schedule_as_written(search->kernel).knobs[KNOB_THREADS];
    while (threads * 2 <= TILED_MAX_THREADS && search->survey->register_bits > (int64_t)threads * BITS_IN_THREAD) threads *= 2;
    return only(threads);
}

static bool estimate(const Search *search, Estimate *estimate) {
    const Survey *survey = search->survey;
    Exprs *x = survey->build->x;
    const Rates *rates = search->device->target->rates;
    Expr *moved = expr_int(x, 0);
    FOR_EACH (transfer, survey->transfers) moved = expr_add(x, moved, transfer_bytes(survey, transfer));
    *estimate = (Estimate){.parts = {[RESOURCE_SM] = expr_int(x, 0),
                                     [RESOURCE_CACHE] = time_to_move(x, moved, rates->cache_bytes),
                                     [RESOURCE_MEMORY] = time_to_move(x, footprint_bytes(survey), rates->memory_bytes)},
                           .sm_bound = "instructions",
                           .registers = (int)(survey->register_bits / WORD_BITS / search->schedule.knobs[KNOB_THREADS]) + WORKING_REGISTERS};
    estimate->total = total_time(x, rates, estimate->parts);
    return true;
}

const Model streaming_model = {propose, estimate};
