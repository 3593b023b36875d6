// Composition, R(i) = A(B(i)). Think of A's leaves as the digits of its index. Each leaf of B is cut into pieces that
// move one digit each; if no digit can overflow when all the pieces add up, the law is proved. Otherwise the only
// possible R is read off the values and tried at every index, which gives either R or a counterexample.
#include "ir/layout/algebra.h"
#include "ir/scalar/integer.h"
#include "lang/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Composition {
    Leaves digits; // of A; the last has no end
    int64_t *used; // the most that B's pieces add to each digit
    bool proved;
} Composition;

static Leaves digits_of(Context *ctx, const Layout *a) {
    Leaves digits = layout_merged_leaves(ctx, a);
    while (a->rank) a = a->modes[a->rank - 1];
    // A last leaf of extent 1 still says how A runs on.
    Leaf last = digits.count ? digits.items[digits.count - 1] : (Leaf){0};
    if (a->extent == 1 && (!digits.count || last.extent * last.stride != a->stride))
        PUSH(ctx, digits, (Leaf){1, a->stride});
    return digits;
}

static int64_t digits_at(Context *ctx, Leaves digits, int64_t index) {
    int64_t offset = 0;
    ctx->effort += digits.count;
    for (int i = 0; i < digits.count - 1; i++) {
        offset += index % digits.items[i].extent * digits.items[i].stride;
        index /= digits.items[i].extent;
    }
    return offset + layout_multiply(ctx, index, digits.items[digits.count - 1].stride);
}

static const Layout *cut_leaf(Context *ctx, Leaf leaf, void *state) {
    Composition *composition = state;
    Leaves digits = composition->digits, pieces = {0};
    if (leaf.stride == 0) return layout_leaf(ctx, leaf.extent, 0);
    for (int i = 0; i < digits.count - 1; i++) {
        Leaf digit = digits.items[i];
        int64_t steps = (digit.extent + leaf.stride - 1) / leaf.stride;
        if (leaf.extent > 1 && leaf.stride % digit.extent) {
            if (steps > leaf.extent) steps = leaf.extent;
            if (steps == 1 || leaf.extent % steps) return NULL;
            if (steps < leaf.extent && digit.extent % leaf.stride) composition->proved = false;
            composition->used[i] += (steps - 1) * leaf.stride;
            if (composition->used[i] >= digit.extent) composition->proved = false;
            PUSH(ctx, pieces, (Leaf){steps, layout_multiply(ctx, leaf.stride, digit.stride)});
            leaf.extent /= steps;
        }
        leaf.stride = (leaf.stride + digit.extent - 1) / digit.extent;
    }
    if (leaf.extent > 1 || !pieces.count)
        PUSH(ctx, pieces,
             (Leaf){leaf.extent, layout_multiply(ctx, leaf.stride, digits.items[digits.count - 1].stride)});
    return layout_from_leaves(ctx, pieces.count, pieces.items);
}

// Each piece lasts as long as the values keep to its stride. If a layout has these values, it is this one.
static const Layout *read_off_leaf(Context *ctx, Leaf leaf, void *state) {
    Leaves digits = ((Composition *)state)->digits, pieces = {0};
    while (leaf.extent > 1) {
        int64_t stride = digits_at(ctx, digits, leaf.stride), run = 2;
        while (run < leaf.extent && run < LAYOUT_MAX_SEARCH &&
               digits_at(ctx, digits, run * leaf.stride) == layout_multiply(ctx, run, stride))
            run++;
        if (leaf.extent % run) run = leaf.extent;
        PUSH(ctx, pieces, (Leaf){run, stride});
        leaf = (Leaf){leaf.extent / run, leaf.stride * run};
    }
    return layout_from_leaves(ctx, pieces.count, pieces.items);
}

enum { NO_BREAK = -1, UNDECIDED = -2 };

static int bit_of(int64_t value) {
    return is_power_of_two(value) ? __builtin_ctzll((uint64_t)value) : -1;
}

// Whether each bit of the index goes to a bit of its own in the offset, or to none.
static bool moves_bits(Context *ctx, const Layout *layout) {
    Leaves leaves = layout_merged_leaves(ctx, layout);
    int64_t taken = 0;
    FOR_EACH (leaf, leaves) {
        int64_t bits = (leaf->extent - 1) * leaf->stride;
        if (bit_of(leaf->extent) < 0 || (bits && bit_of(leaf->stride) < 0) || (taken & bits)) return false;
        taken |= bits;
    }
    return true;
}

// Layouts that move bits are linear under XOR, as swizzles are, so the first break is at a power of two.
static int64_t first_break(Context *ctx, const Layout *a, const Layout *b, const Layout *result) {
    bool is_linear = moves_bits(ctx, a) && moves_bits(ctx, b) && moves_bits(ctx, result);
    Leaves digits = digits_of(ctx, a);
    for (int64_t i = 1; is_linear && i < layout_size(b); i *= 2) is_linear = layout_at(b, i) < layout_size(a);
    for (int64_t i = 1; i < layout_size(b); i += is_linear ? i : 1) {
        if (i == LAYOUT_MAX_SEARCH && !is_linear) return UNDECIDED;
        layout_count_visits(ctx, result, 2); // b has no more leaves than it
        if (layout_at(result, i) != digits_at(ctx, digits, layout_at(b, i))) return i;
    }
    return NO_BREAK;
}

const Swizzle *swizzle_through(Context *ctx, const Swizzle *swizzle, const Layout *layout) {
    Leaves digits = digits_of(ctx, layout);
    const Swizzle *moved = NULL;
    for (; swizzle; swizzle = swizzle->then) {
        Swizzle run = {0};
        for (int i = 0; i < swizzle->bits; i++) {
            int lower = bit_of(digits_at(ctx, digits, INT64_C(1) << (swizzle->base + i)));
            int upper = bit_of(digits_at(ctx, digits, INT64_C(1) << (swizzle->base + i + abs(swizzle->shift))));
            if (lower < 0 || upper < 0 || lower == upper) continue;
            int base = lower < upper ? lower : upper, shift = swizzle->shift > 0 ? upper - lower : lower - upper;
            if (shift != run.shift || base != run.base + run.bits || run.bits == abs(shift)) {
                moved = swizzle_compose(ctx, swizzle_make(ctx, run.bits, run.base, run.shift), moved);
                run = (Swizzle){.base = base, .shift = shift};
            }
            run.bits++;
        }
        moved = swizzle_compose(ctx, swizzle_make(ctx, run.bits, run.base, run.shift), moved);
    }
    return moved;
}

static _Noreturn void fail_at_break(Context *ctx, const Layout *a, const Layout *b, const Layout *nearest,
                                    int64_t index) {
    const char *operands = format(ctx, "A = %s and B = %s", layout_text(ctx, a), layout_text(ctx, b));
    if (index == UNDECIDED)
        fail(ctx, "cannot compose %s: their shapes do not divide each other, and at most %d indices can be tried",
             operands, LAYOUT_MAX_SEARCH);
    int64_t inner = layout_at(b, index);
    report(ctx, ctx->at, "no layout equals A(B(i)) for %s: the law breaks at index %" PRId64, operands, index);
    note(ctx, (Span){0},
         "A(B(%" PRId64 ")) = A(%" PRId64 ") = %" PRId64
         ", but the indices before it call for %s, which gives %" PRId64,
         index, inner, swizzle_apply(a->swizzle, digits_at(ctx, digits_of(ctx, a), inner)),
         layout_text(ctx, layout_swizzled(ctx, a->swizzle, nearest)),
         swizzle_apply(a->swizzle, layout_at(nearest, index)));
    unwind(ctx);
}

static const Layout *without_idle_stride(Context *ctx, Leaf leaf, void *state) {
    (void)state;
    return layout_leaf(ctx, leaf.extent, leaf.extent == 1 && leaf.stride < 0 ? 0 : leaf.stride);
}

// Where no layout obeys the law, this fails if it `must` give one, and else gives NULL.
static const Layout *compose(Context *ctx, const Layout *a, const Layout *b, bool must) {
    if (a->index_swizzle)
        return compose(ctx, layout_swizzled(ctx, a->swizzle, layout_unswizzled(ctx, a)),
                       layout_swizzled(ctx, a->index_swizzle, b), must);
    Composition composition = {.digits = digits_of(ctx, a), .proved = true};
    composition.used = NEW_ARRAY(ctx, int64_t, composition.digits.count);

    const Layout *inner = layout_map_leaves(ctx, b, without_idle_stride, NULL);
    if (layout_has_negative_offsets(b) && composition.digits.count > 1) {
        if (!must) return NULL;
        fail(ctx, "%s has negative offsets, which are no indices of %s", layout_text(ctx, b), layout_text(ctx, a));
    }
    const Layout *result = layout_map_leaves(ctx, inner, cut_leaf, &composition);
    if (!result || !composition.proved || b->swizzle) {
        if (!result || !composition.proved) result = layout_map_leaves(ctx, inner, read_off_leaf, &composition);
        result = layout_swizzled(ctx, swizzle_through(ctx, b->swizzle, a), result);
        int64_t index = first_break(ctx, a, b, layout_index_swizzled(ctx, result, b->index_swizzle));
        if (index != NO_BREAK && !must) return NULL;
        if (index != NO_BREAK) fail_at_break(ctx, a, b, layout_index_swizzled(ctx, result, b->index_swizzle), index);
    }
    return layout_swizzled(ctx, a->swizzle, layout_index_swizzled(ctx, result, b->index_swizzle));
}

const Layout *layout_compose(Context *ctx, const Layout *a, const Layout *b) {
    return compose(ctx, a, b, true);
}

const Layout *layout_swizzle_moved_out(Context *ctx, const Layout *layout) {
    const Layout *moved = layout->index_swizzle ? compose(ctx, layout, layout_column_major(ctx, layout), false) : NULL;
    return moved ? moved : layout;
}
