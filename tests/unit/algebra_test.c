// The laws of the layout algebra, on seeded random layouts, against brute force.
#include "ir/layout/algebra.h"
#include "tests/unit/layout_support.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { TRIALS = 4000 };

// One trial of a law. A law may be refused; it then checks nothing, so each test also counts the trials that held.
typedef struct Trial {
    Context *ctx;
    Dice *dice;
    const Layout *a, *b;
} Trial;
#define OPERANDS(trial) "A = %s, B = %s", layout_text((trial)->ctx, (trial)->a), layout_text((trial)->ctx, (trial)->b)

// Strides mostly continue one another, as those of real layouts do, with gaps, zeros and strays among them.
static const Layout *random_layout(Context *ctx, Dice *dice) {
    static const int64_t sizes[] = {1, 2, 2, 2, 3, 4, 4, 6, 8};
    int64_t extents[3];
    int count = 1 + roll(dice, COUNT_OF(extents));
    for (int i = 0; i < count; i++) extents[i] = sizes[roll(dice, COUNT_OF(sizes))];
    Leaves leaves = layout_leaves(ctx, shuffled_layout(ctx, dice, count, extents));
    FOR_EACH (leaf, leaves) {
        int luck = roll(dice, 10);
        leaf->stride = luck == 0 ? 0 : luck == 1 ? roll(dice, 12) : luck == 2 ? 2 * leaf->stride : leaf->stride;
    }
    const Layout *layout = layout_from_leaves(ctx, count, leaves.items);
    return count == 3 && roll(dice, 2) ? layout_group(ctx, layout, 0, 2) : layout;
}

static const Swizzle *random_swizzle(Context *ctx, Dice *dice) {
    int bits = 1 + roll(dice, 2), base = roll(dice, 3), shift = bits + roll(dice, 2);
    return swizzle_make(ctx, bits, base, roll(dice, 2) ? shift : -shift);
}

// Returns how many trials were not refused.
static int try_law(void (*law)(void *), void (*on_refusal)(Trial *, const char *message)) {
    Dice dice = {{1, 2, 3}};
    int held = 0;
    for (int i = 0; i < TRIALS; i++) {
        Context ctx = {0};
        Trial trial = {.ctx = &ctx, .dice = &dice};
        trial.a = random_layout(&ctx, &dice);
        trial.b = random_layout(&ctx, &dice);
        if (attempt(&ctx, law, &trial)) {
            held++;
        } else if (on_refusal) {
            char *message = diagnostics_render(&ctx);
            on_refusal(&trial, message);
            free(message);
        }
        context_free(&ctx);
    }
    return held;
}

static bool has_distinct_offsets(Context *ctx, const Layout *layout) {
    bool *seen = NEW_ARRAY(ctx, bool, layout_cosize(ctx, layout));
    for (int64_t i = 0; i < layout_size(layout); i++) {
        if (seen[layout_at(layout, i)]) return false;
        seen[layout_at(layout, i)] = true;
    }
    return true;
}

static void require_same_function(Trial *trial, const Layout *left, const Layout *right) {
    REQUIRE(layout_size(left) == layout_size(right), OPERANDS(trial));
    for (int64_t i = 0; i < layout_size(left); i++) REQUIRE(layout_at(left, i) == layout_at(right, i), OPERANDS(trial));
}

static void basics_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    Leaves leaves = layout_leaves(ctx, trial->a);
    const Swizzle *swizzle = roll(trial->dice, 2) ? random_swizzle(ctx, trial->dice) : NULL;
    const Layout *a = layout_swizzled(ctx, swizzle, trial->a);
    int64_t largest = 0, clash[2];
    bool is_equal = layout_size(a) == layout_size(trial->b);
    for (int64_t i = 0; i < layout_size(a); i++) {
        REQUIRE(layout_at(a, i) == swizzle_apply(swizzle, reference_at(leaves, i)), OPERANDS(trial));
        if (layout_at(a, i) > largest) largest = layout_at(a, i);
        is_equal = is_equal && layout_at(a, i) == layout_at(trial->b, i);
    }
    REQUIRE(layout_cosize(ctx, a) == largest + 1, OPERANDS(trial));
    REQUIRE(layout_equal(ctx, a, trial->b) == is_equal, OPERANDS(trial));
    bool is_injective = layout_is_injective(ctx, a, clash);
    REQUIRE(is_injective == has_distinct_offsets(ctx, a), OPERANDS(trial));
    REQUIRE(is_injective || (clash[0] != clash[1] && layout_at(a, clash[0]) == layout_at(a, clash[1])),
            OPERANDS(trial));
    require_same_function(trial, a, layout_flatten(ctx, a));
    require_same_function(trial, a, layout_coalesce(ctx, a));
    require_same_function(trial, a, layout_coalesce_modes(ctx, a));
}

START_TEST(properties_and_rewritings_agree_with_the_values) {
    ck_assert_int_eq(try_law(basics_law, NULL), TRIALS);
}

static void composition_law(void *argument) {
    Trial *trial = argument;
    const Layout *result = layout_compose(trial->ctx, trial->a, trial->b);
    Leaves a = layout_leaves(trial->ctx, trial->a);
    REQUIRE(layout_size(result) == layout_size(trial->b), OPERANDS(trial));
    for (int i = 0; i < trial->b->rank; i++)
        REQUIRE(layout_size(result->modes[i]) == layout_size(trial->b->modes[i]), OPERANDS(trial));
    for (int64_t i = 0; i < layout_size(result); i++)
        REQUIRE(layout_at(result, i) == reference_at(a, layout_at(trial->b, i)), OPERANDS(trial));
}

// Whether i -> a(i * stride) is a layout on `extent` indices, for any way of factoring that.
static bool is_some_layout(Leaves a, int64_t extent, int64_t stride) {
    for (int64_t first = 2; first <= extent; first++) {
        bool fits = extent % first == 0;
        for (int64_t i = 0; fits && i < extent; i++)
            fits = reference_at(a, i * stride) ==
                   i % first * reference_at(a, stride) + reference_at(a, i / first * first * stride);
        if (fits && is_some_layout(a, extent / first, stride * first)) return true;
    }
    return extent == 1;
}

static void require_no_composition(Trial *trial, const char *message) {
    REQUIRE(strstr(message, "the law breaks at index"), "%s", message);
    Leaves a = layout_leaves(trial->ctx, trial->a), b = layout_leaves(trial->ctx, trial->b);
    FOR_EACH (leaf, b)
        if (!is_some_layout(a, leaf->extent, leaf->stride)) return;
    for (int64_t i = 0; i < layout_size(trial->b); i++) {
        int64_t sum = 0, rest = i;
        FOR_EACH (leaf, b) {
            sum += reference_at(a, rest % leaf->extent * leaf->stride);
            rest /= leaf->extent;
        }
        if (sum != reference_at(a, layout_at(trial->b, i))) return;
    }
    ck_abort_msg("refused, though a layout exists: %s", message);
}

START_TEST(composition_is_right_and_refused_only_where_no_layout_is) {
    int held = try_law(composition_law, require_no_composition);
    ck_assert_int_gt(held, TRIALS / 3);
    ck_assert_int_lt(held, TRIALS);
}

static void swizzled_composition_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    const Swizzle *outer = random_swizzle(ctx, trial->dice), *inner = random_swizzle(ctx, trial->dice);
    const Layout *b = layout_swizzled(ctx, inner, trial->b);
    const Layout *result = layout_compose(ctx, layout_swizzled(ctx, outer, trial->a), b);
    Leaves a = layout_leaves(ctx, trial->a);
    for (int64_t i = 0; i < layout_size(b); i++)
        REQUIRE(layout_at(result, i) == swizzle_apply(outer, reference_at(a, layout_at(b, i))), OPERANDS(trial));
}

static void swizzle_law(void *argument) {
    Trial *trial = argument;
    const Swizzle *outer = random_swizzle(trial->ctx, trial->dice), *inner = random_swizzle(trial->ctx, trial->dice);
    const Swizzle *both = swizzle_compose(trial->ctx, outer, inner), *inverse = swizzle_inverse(trial->ctx, both);
    for (int64_t offset = 0; offset < 256; offset++) {
        int64_t expected = offset;
        for (int bit = inner->base; bit < inner->base + inner->bits; bit++) {
            int upper = bit + abs(inner->shift), from = inner->shift > 0 ? upper : bit,
                to = inner->shift > 0 ? bit : upper;
            expected ^= (offset >> from & 1) << to;
        }
        REQUIRE(swizzle_apply(both, offset) == swizzle_apply(outer, expected), "%s", swizzle_text(trial->ctx, both));
        REQUIRE(swizzle_apply(inverse, swizzle_apply(both, offset)) == offset, "%s", swizzle_text(trial->ctx, both));
    }
}

START_TEST(swizzles_compose) {
    ck_assert_int_eq(try_law(swizzle_law, NULL), TRIALS);
    ck_assert_int_gt(try_law(swizzled_composition_law, NULL), TRIALS / 5);
}

static void require_an_index(Trial *trial, const char *message) {
    REQUIRE(trial->ctx->error_count == 1 && (strstr(message, "index ") || strstr(message, "indices")), "%s", message);
}

static void complement_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    const Layout *rest = layout_complement(ctx, trial->a, layout_size(trial->b));
    for (int64_t i = 1; i < layout_size(rest); i++)
        REQUIRE(layout_at(rest, i - 1) < layout_at(rest, i), OPERANDS(trial));
    const Layout *both = layout_pair(ctx, layout_filter(ctx, trial->a), rest);
    REQUIRE(has_distinct_offsets(ctx, both), OPERANDS(trial));
    if (layout_is_bijective(ctx, both)) REQUIRE(layout_size(both) >= layout_size(trial->b), OPERANDS(trial));
}

START_TEST(a_complement_increases_and_never_overlaps) {
    ck_assert_int_gt(try_law(complement_law, require_an_index), TRIALS / 2);
}

static const Layout *sometimes_swizzled(Trial *trial) {
    return layout_swizzled(trial->ctx, roll(trial->dice, 3) ? NULL : random_swizzle(trial->ctx, trial->dice), trial->a);
}

static void right_inverse_law(void *argument) {
    Trial *trial = argument;
    const Layout *a = sometimes_swizzled(trial), *inverse = layout_right_inverse(trial->ctx, a);
    for (int64_t i = 0; i < layout_size(inverse); i++)
        REQUIRE(layout_at(inverse, i) < layout_size(a) && layout_at(a, layout_at(inverse, i)) == i, OPERANDS(trial));
    if (layout_is_bijective(trial->ctx, trial->a)) REQUIRE(layout_size(inverse) == layout_size(a), OPERANDS(trial));
}

static void left_inverse_law(void *argument) {
    Trial *trial = argument;
    const Layout *a = sometimes_swizzled(trial), *inverse = layout_left_inverse(trial->ctx, a);
    bool is_injective = has_distinct_offsets(trial->ctx, a);
    for (int64_t i = 0; i < layout_size(a); i++) {
        REQUIRE(layout_at(a, i) < layout_size(inverse), OPERANDS(trial));
        int64_t back = layout_at(inverse, layout_at(a, i));
        REQUIRE(is_injective ? back == i : layout_at(a, back) == layout_at(a, i), OPERANDS(trial));
    }
}

START_TEST(inverses_undo) {
    ck_assert_int_gt(try_law(right_inverse_law, NULL), TRIALS / 2);
    ck_assert_int_gt(try_law(left_inverse_law, require_an_index), TRIALS / 2);
}

static void divide_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    const Layout *result = layout_divide(ctx, trial->a, tiler_whole(ctx, trial->b), GROUPING_LOGICAL);
    require_same_function(trial, result->modes[0], layout_compose(ctx, trial->a, trial->b));
    bool *reached = NEW_ARRAY(ctx, bool, layout_cosize(ctx, result) + layout_cosize(ctx, trial->a));
    for (int64_t i = 0; i < layout_size(result); i++) reached[layout_at(result, i)] = true;
    for (int64_t i = 0; i < layout_size(trial->a); i++) REQUIRE(reached[layout_at(trial->a, i)], OPERANDS(trial));
}

START_TEST(a_divide_starts_with_its_tile_and_loses_nothing) {
    ck_assert_int_gt(try_law(divide_law, require_an_index), TRIALS / 4);
}

static void product_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    const Layout *a = trial->a, *b = trial->b;
    if (layout_size(a) * layout_size(b) > 2048) return;
    const Layout *product = layout_product(ctx, a, tiler_whole(ctx, b), GROUPING_LOGICAL);
    require_same_function(trial, product->modes[0], a);
    REQUIRE(layout_size(product->modes[1]) == layout_size(b), OPERANDS(trial));
    if (has_distinct_offsets(ctx, a) && has_distinct_offsets(ctx, b))
        REQUIRE(has_distinct_offsets(ctx, product), OPERANDS(trial));
    const Layout *blocked = layout_blocked_product(ctx, a, b), *raked = layout_raked_product(ctx, a, b);
    for (int i = 0; i < layout_rank(a); i++) {
        require_same_function(trial, blocked->modes[i]->modes[0], layout_mode(a, i));
        require_same_function(trial, raked->modes[i]->modes[1], layout_mode(a, i));
        require_same_function(trial, blocked->modes[i]->modes[1], raked->modes[i]->modes[0]);
    }
}

START_TEST(a_product_repeats_without_overlap) {
    ck_assert_int_gt(try_law(product_law, require_an_index), TRIALS / 2);
}

// Each wide element is `factor` narrow ones, in the same bytes.
static void recast_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    int64_t factor = 2 << roll(trial->dice, 2);
    const Layout *wide = sometimes_swizzled(trial), *narrow = layout_downcast(ctx, wide, factor);
    int64_t *excess = NEW_ARRAY(ctx, int64_t, layout_cosize(ctx, narrow) + factor * layout_cosize(ctx, wide));
    for (int64_t i = 0; i < layout_size(narrow); i++) excess[layout_at(narrow, i)]++;
    for (int64_t i = 0; i < layout_size(wide) * factor; i++)
        excess[layout_at(wide, i / factor) * factor + i % factor]--;
    for (int64_t i = 0; i < layout_cosize(ctx, narrow); i++) REQUIRE(excess[i] == 0, OPERANDS(trial));
    require_same_function(trial, layout_upcast(ctx, narrow, factor), wide);
}

static void upcast_law(void *argument) {
    Trial *trial = argument;
    Context *ctx = trial->ctx;
    int64_t factor = 2 + roll(trial->dice, 3);
    const Layout *narrow = sometimes_swizzled(trial), *wide = layout_upcast(ctx, narrow, factor);
    int *seen = NEW_ARRAY(ctx, int, layout_cosize(ctx, narrow) + layout_cosize(ctx, wide));
    for (int64_t i = 0; i < layout_size(narrow); i++) seen[layout_at(narrow, i) / factor] |= 1;
    for (int64_t i = 0; i < layout_size(wide); i++) seen[layout_at(wide, i)] |= 2;
    for (int64_t i = 0; i < layout_cosize(ctx, narrow) + layout_cosize(ctx, wide); i++)
        REQUIRE(seen[i] == 0 || seen[i] == 3, OPERANDS(trial));
}

START_TEST(recasting_keeps_the_bytes) {
    ck_assert_int_gt(try_law(recast_law, NULL), TRIALS / 2);
    ck_assert_int_gt(try_law(upcast_law, NULL), TRIALS / 3);
}

// The hardware XORs the 16-byte chunk's number with the number of the 128-byte line.
START_TEST(standard_layouts_are_the_hardware_patterns) {
    Context ctx = {0};
    for (Type type = 0; type < TYPE_COUNT; type++)
        for (int64_t bytes = 16; bytes <= 128; bytes *= 2) {
            const Layout *k = layout_standard_swizzled(&ctx, type, bytes, MAJOR_K);
            const Layout *mn = layout_standard_swizzled(&ctx, type, bytes, MAJOR_MN);
            int64_t bits = type_bits(type), run = bytes * 8 / bits;
            for (int64_t row = 0; row < 8; row++)
                for (int64_t i = 0; i < run; i++) {
                    int64_t bit = row * bytes * 8 + i * bits, expected = (bit ^ bit / 1024 % (bytes / 16) * 128) / bits;
                    REQUIRE(layout_at(k, row + 8 * i) == expected && layout_at(mn, i + run * row) == expected, "%s",
                            layout_text(&ctx, k));
                }
        }
    context_free(&ctx);
}

int main(void) {
    TCase *cases = tcase_create("algebra");
    tcase_add_test(cases, properties_and_rewritings_agree_with_the_values);
    tcase_add_test(cases, composition_is_right_and_refused_only_where_no_layout_is);
    tcase_add_test(cases, swizzles_compose);
    tcase_add_test(cases, a_complement_increases_and_never_overlaps);
    tcase_add_test(cases, inverses_undo);
    tcase_add_test(cases, a_divide_starts_with_its_tile_and_loses_nothing);
    tcase_add_test(cases, a_product_repeats_without_overlap);
    tcase_add_test(cases, recasting_keeps_the_bytes);
    tcase_add_test(cases, standard_layouts_are_the_hardware_patterns);
    return run_cases("algebra", cases);
}
