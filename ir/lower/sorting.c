// A sorting network within a warp. Each thread holds a run of a line and sorts it by Batcher's odd-even mergesort,
// which has the fewest comparisons. Lanes then merge their runs by bitonic merges, in which all of them do the same.
#include "ir/lower/lowering.h"

enum { SHORTEST_LOOPED_RUN = 8 };

// One thread's run of one line.
typedef struct Run {
    Lowering *l;
    Expr **values;
    int count;
    Expr *all_ones; // in a register whose value ptxas does not know, so that it joins `all_ones - a` to a minimum
} Run;

// Both results are computed here. Left to their first uses, they would keep both operands in registers until then.
static void order_pair(const Run *run, int first, int second) {
    Expr *a = run->values[first], *b = run->values[second];
    run->values[first] = expr_binary(run->l->x, EXPR_MIN, a, b);
    run->values[second] = expr_binary(run->l->x, EXPR_MAX, a, b);
    put_instr(run->l, INSTR_KEEP, OPERANDS(run->values[first], run->values[second]));
}

static void sort_in_thread(const Run *run) {
    for (int sorted = 1; sorted < run->count; sorted *= 2)
        for (int gap = sorted; gap > 0; gap /= 2)
            for (int first = 0; first + gap < run->count; first++) {
                bool starts_pair = first / gap % 2 == (gap < sorted);
                if (starts_pair && first / (2 * sorted) == (first + gap) / (2 * sorted))
                    order_pair(run, first, first + gap);
            }
}

// ---- Across lanes. Bits of a lane's number are u32s, since loops may step through them.

static Expr *halved(Lowering *l, Expr *bit) {
    return expr_binary(l->x, EXPR_SHR, bit, expr_const(l->x, TYPE_U32, 1));
}

// Inverts the values' bits in the lanes that have just one of these two bits. A multiplication does that, since it has
// a pipeline that the comparisons leave idle.
static void invert_between(const Run *run, Expr *old_bit, Expr *new_bit) {
    Exprs *x = run->l->x;
    Expr *inverts = expr_binary(x, EXPR_XOR, lanes_with(run->l, old_bit), lanes_with(run->l, new_bit));
    Expr *sign = expr_binary(x, EXPR_OR, inverts, expr_const(x, TYPE_U32, 1));
    for (int i = 0; i < run->count; i++)
        run->values[i] = expr_binary(x, EXPR_ADD, expr_binary(x, EXPR_MUL, run->values[i], sign), inverts);
}

// Of each two lanes that differ in `bit`, the first gets the lesser of each pair. The second holds its values inverted,
// so that both take a minimum, where a choice between minimum and maximum would take two instructions. They are left
// inverted for the next lower bit. If the pairs are mirrored, the lanes differ in all lower bits too.
static void order_across_lanes(const Run *run, Expr *bit, bool is_mirrored) {
    Lowering *l = run->l;
    Exprs *x = l->x;
    Expr *lower_bits = expr_binary(x, EXPR_SUB, bit, expr_const(x, TYPE_U32, 1));
    Expr *difference = is_mirrored ? expr_binary(x, EXPR_OR, bit, lower_bits) : bit;
    Expr **others = NEW_ARRAY(l->ctx, Expr *, run->count);
    for (int i = 0; i < run->count; i++)
        others[is_mirrored ? run->count - 1 - i : i] = shuffle(l, run->values[i], difference);
    for (int i = 0; i < run->count; i++)
        run->values[i] = expr_binary(x, EXPR_MIN, run->values[i], expr_binary(x, EXPR_SUB, run->all_ones, others[i]));
    invert_between(run, bit, halved(l, bit));
    l->shuffles.count = 0;
}

// Does `step` for each number below the count. The steps of a long run make a loop, since unrolled they would not fit
// the instruction cache.
static void repeat(const Run *run, Expr *count, void (*step)(const Run *run, Expr *number, Expr *bit), Expr *bit) {
    Lowering *l = run->l;
    if (expr_is_const(count) && (count->value < 2 || run->count < SHORTEST_LOOPED_RUN)) {
        for (int number = 0; number < count->value; number++) step(run, expr_int(l->x, number), bit);
        return;
    }
    Expr **variables = NEW_ARRAY(l->ctx, Expr *, run->count), *number = NULL;
    for (int i = 0; i < run->count; i++)
        put_move(l, variables[i] = expr_var(l->x, TYPE_U32, USES_THREAD), run->values[i]);
    Code *outer = open_count(l, count, &number);
    for (int i = 0; i < run->count; i++) run->values[i] = put_snapshot(l, variables[i]);
    step(run, number, bit);
    for (int i = 0; i < run->count; i++) put_move(l, variables[i], run->values[i]);
    l->out = outer;
    for (int i = 0; i < run->count; i++) run->values[i] = put_snapshot(l, variables[i]);
}

static void order_by_lower_bit(const Run *run, Expr *number, Expr *highest) {
    order_across_lanes(run, expr_binary(run->l->x, EXPR_SHR, highest, expr_cast(run->l->x, TYPE_U32, number)), false);
}

// The rest of a bitonic merge: across so many bits of the lane from `highest` down, and then within each thread.
static void finish_merge(const Run *run, Expr *bits, Expr *highest) {
    repeat(run, bits, order_by_lower_bit, highest);
    for (int gap = run->count / 2; gap > 0; gap /= 2)
        for (int first = 0; first < run->count; first++)
            if (!(first & gap)) order_pair(run, first, first + gap);
}

// Merges the sorted runs of the groups of lanes that differ in bit number `level`.
static void merge_sorted(const Run *run, Expr *level, Expr *lowest) {
    Exprs *x = run->l->x;
    Expr *bit = expr_binary(x, EXPR_SHL, lowest, expr_cast(x, TYPE_U32, level));
    invert_between(run, expr_const(x, TYPE_U32, 0), bit);
    order_across_lanes(run, bit, true);
    finish_merge(run, level, halved(run->l, bit));
}

static void sort_run(const Run *run, int lanes, bool is_bitonic) {
    Exprs *x = run->l->x;
    Expr *bits = expr_int(x, __builtin_ctz((unsigned)lanes)), *highest = expr_const(x, TYPE_U32, lanes / 2);
    if (is_bitonic) {
        invert_between(run, expr_const(x, TYPE_U32, 0), highest);
        finish_merge(run, bits, highest);
    } else {
        sort_in_thread(run);
        repeat(run, bits, merge_sorted, expr_const(x, TYPE_U32, 1));
    }
}

void lower_sorting(Lowering *l, const Stmt *stmt) {
    const Sort *sorting = &stmt->sorting;
    const Share *share = share_of(l->build, sorting->result);
    int64_t unit = shape_stride(&share->shape, sorting->mode);
    Expr **values = copy_of_values(l, sorting->source->tensor);
    Run run = {l, .count = (int)extent_in_thread(share, sorting->mode)};
    run.values = NEW_ARRAY(l->ctx, Expr *, run.count);
    if (sorting->run > run.count) run.all_ones = hidden_ones(l);
    for (int value = 0; value < share->value_count; value++) {
        int64_t start = digits_at(&share->values, value);
        if (start / unit % share->shape.extents[sorting->mode]) continue;
        for (int i = 0; i < run.count; i++) run.values[i] = values[share_value_at(share, start + i * unit)];
        sort_run(&run, (int)sorting->run / run.count, sorting->is_bitonic);
        for (int i = 0; i < run.count; i++) values[share_value_at(share, start + i * unit)] = run.values[i];
    }
    write_tile(l, sorting->result, values);
}
