// Atoms and tiled operations, by playing out what their instructions do with the elements that the threads hold.
#include "ir/layout/algebra.h"
#include "ir/machine/tiled.h"
#include "tests/unit/layout_support.h"
#include "tests/unit/unit.h"

#include <string.h>

START_TEST(every_atom_holds_each_element_once_and_is_found_by_name) {
    Context ctx = {0};
    MmaAtoms atoms = mma_atoms_all(&ctx);
    int wgmmas = 0;
    FOR_EACH (each, atoms) {
        const MmaAtom *atom = *each;
        const int sizes[] = {atom->m * atom->k, atom->n * atom->k, atom->m * atom->n};
        for (Operand operand = OPERAND_A; operand < OPERAND_COUNT; operand++) {
            const Layout *tv = atom->tv[operand];
            const Layout *held = atom->kind == MMA_WGMMA && operand == OPERAND_B ? tv->modes[1] : tv;
            REQUIRE(layout_size(tv->modes[0]) == atom->threads, "%s", atom->name);
            REQUIRE(layout_size(held) == sizes[operand] && layout_is_bijective(&ctx, held), "%s", atom->name);
        }
        REQUIRE(!strcmp(mma_atom_named(&ctx, atom->name)->ptx, atom->ptx), "%s", atom->name);
        wgmmas += atom->kind == MMA_WGMMA;
        if (atom->kind == MMA_WGMMA) {
            const Type *types = atom->types;
            ck_assert_str_eq(wgmma_atom_for(&ctx, types[OPERAND_A], types[OPERAND_B], types[OPERAND_C], atom->n)->name,
                             atom->name);
        }
    }
    ck_assert_int_eq(wgmmas, 12 * 32 + 4 * 18);
    ck_assert_ptr_null(mma_atom_named(&ctx, "wgmma.m64n40k32.s32.s8.s8"));
    for (int i = 0; copy_atom_at(i); i++) ck_assert_ptr_eq(copy_atom_named(copy_atom_at(i)->name), copy_atom_at(i));
    context_free(&ctx);
}

// The formulas of the PTX ISA's "Matrix Fragments for mma.m16n8k128".
START_TEST(b1_m16n8k128_follows_the_isa) {
    Context ctx = {0};
    const MmaAtom *atom = mma_atom_named(&ctx, "mma.m16n8k128.s32.b1.b1.s32.xor.popc");
    for (int lane = 0; lane < 32; lane++)
        for (int i = 0; i < 64; i++) {
            int row = lane / 4 + (i < 32 ? 0 : 8), k = lane % 4 * 32 + i % 32;
            REQUIRE(layout_at(atom->tv[OPERAND_A], lane + 32 * i) == row + 16 * k, "A, lane %d", lane);
            if (i < 32) REQUIRE(layout_at(atom->tv[OPERAND_B], lane + 32 * i) == row + 8 * k, "B, lane %d", lane);
        }
    context_free(&ctx);
}

START_TEST(the_default_atom_suits_the_target) {
    Context ctx = {0};
    ck_assert_str_eq(mma_atom_for(&ctx, TYPE_F16, TYPE_F16, TYPE_F32, 80)->name, "mma.m16n8k16.f32.f16.f16.f32");
    ck_assert_str_eq(mma_atom_for(&ctx, TYPE_F16, TYPE_F16, TYPE_F32, 75)->name, "mma.m16n8k8.f32.f16.f16.f32");
    ck_assert_str_eq(mma_atom_for(&ctx, TYPE_F32, TYPE_F32, TYPE_F32, 90)->name, "fma.f32");
    ck_assert_str_eq(mma_atom_for(&ctx, TYPE_F64, TYPE_F64, TYPE_F64, 75)->name, "fma.f64");
    ck_assert_ptr_null(mma_atom_for(&ctx, TYPE_E4M3, TYPE_E4M3, TYPE_F32, 80));
    context_free(&ctx);
}

// What one instruction sees: for each element of the atom's operand, its index in the whole operand.
static int64_t *gather(Context *ctx, const TiledMma *mma, Operand operand, const Layout *tv, const int *threads,
                       int64_t repeat) {
    const Layout *in_atom = mma->atom->tv[operand];
    int64_t values = layout_size(in_atom->modes[1]), *seen = NEW_ARRAY(ctx, int64_t, layout_size(in_atom));
    for (int64_t i = 0; i < layout_size(in_atom); i++)
        seen[layout_at(in_atom, i)] =
            layout_at(tv, threads[i % mma->atom->threads] + mma->threads * (i / mma->atom->threads + values * repeat));
    return seen;
}

// Counts each product that one group of threads makes, and requires that its three elements belong together.
static void play_group(Context *ctx, const TiledMma *mma, const int64_t size[AXIS_COUNT], const int *threads,
                       int *counts) {
    const MmaAtom *atom = mma->atom;
    int64_t M = size[AXIS_M], N = size[AXIS_N], K = size[AXIS_K];
    const Layout *tv_a = tiled_mma_operand(ctx, mma, OPERAND_A, M, K),
                 *tv_b = tiled_mma_operand(ctx, mma, OPERAND_B, N, K);
    const Layout *tv_c = tiled_mma_operand(ctx, mma, OPERAND_C, M, N);
    int64_t ms = layout_size(tv_c->modes[1]->modes[1]), ns = layout_size(tv_c->modes[1]->modes[2]);
    for (int64_t step = 0; step < ms * ns * layout_size(tv_a->modes[1]->modes[2]); step++) {
        const int64_t *a = gather(ctx, mma, OPERAND_A, tv_a, threads, step % ms + ms * (step / ms / ns));
        const int64_t *b = gather(ctx, mma, OPERAND_B, tv_b, threads, step / ms);
        const int64_t *c = gather(ctx, mma, OPERAND_C, tv_c, threads, step % (ms * ns));
        for (int i = 0; i < atom->m * atom->n * atom->k; i++) {
            int m = i % atom->m, n = i / atom->m % atom->n, k = i / atom->m / atom->n;
            int64_t from_a = a[m + atom->m * k], from_b = b[n + atom->n * k], to = c[m + atom->m * n];
            REQUIRE(from_a % M == to % M && from_b % N == to / M && from_a / M == from_b / N, "%s",
                    tiled_mma_text(ctx, mma));
            counts[to + M * N * (from_a / M)]++;
        }
    }
}

static const TiledMma *random_tiled_mma(Context *ctx, Dice *dice, const MmaAtom *atom) {
    const int64_t atom_size[] = {atom->m, atom->n, atom->k};
    int64_t atoms[] = {1 + roll(dice, atom->threads == 8 ? 2 : 3), 1 + roll(dice, 2), 1 + roll(dice, 2)};
    const Layout *arrangement = shuffled_layout(ctx, dice, AXIS_COUNT, atoms), *permutations[AXIS_COUNT] = {0};
    if (layout_size(arrangement) % 4 == 0 && roll(dice, 2))
        arrangement = layout_swizzled(ctx, swizzle_make(ctx, 1, 0, roll(dice, 2) ? 1 : -1), arrangement);
    Axis axis = roll(dice, AXIS_COUNT);
    permutations[axis] = shuffled_layout(ctx, dice, 3, (int64_t[]){atom_size[axis], atoms[axis], 1 + roll(dice, 2)});
    return tiled_mma_make(ctx, atom, arrangement, permutations);
}

START_TEST(a_tiled_mma_makes_each_product_once) {
    static const char *const names[] = {"mma.m16n8k8.f32.f16.f16.f32",
                                        "mma.m8n8k4.col.row.f32.f16.f16.f32",
                                        "mma.m8n8k16.s32.u8.s8.s32",
                                        "mma.m8n8k4.f64.f64.f64.f64",
                                        "fma.f32",
                                        "dp4a.s32.u32"};
    Dice dice = {{4, 5, 6}};
    for (int trial = 0; trial < 120; trial++) {
        Context ctx = {0};
        const MmaAtom *atom = mma_atom_named(&ctx, names[trial % COUNT_OF(names)]);
        const TiledMma *mma = random_tiled_mma(&ctx, &dice, atom);
        int64_t size[AXIS_COUNT];
        for (Axis axis = AXIS_M; axis < AXIS_COUNT; axis++) size[axis] = mma->tile[axis] * (1 + roll(&dice, 2));
        int *counts = NEW_ARRAY(&ctx, int, size[0] * size[1] * size[2]), threads[32] = {0};
        for (int group = 0; group < layout_size(mma->arrangement); group++) {
            // A quad pair is lanes 0-3 and 16-19, and the next starts 4 lanes on.
            for (int i = 0; i < atom->threads; i++)
                threads[i] = atom->threads == 8 ? group / 4 * 32 + group % 4 * 4 + i % 4 + i / 4 * 16
                                                : group * atom->threads + i;
            play_group(&ctx, mma, size, threads, counts);
            // The arrangement says where this group's atom lies.
            int64_t role = layout_at(mma->thread_roles, threads[0]) / atom->threads;
            REQUIRE(layout_at(mma->arrangement, role) == group, "%s", tiled_mma_text(&ctx, mma));
        }
        for (int i = 0; i < size[0] * size[1] * size[2]; i++) REQUIRE(counts[i] == 1, "%s", tiled_mma_text(&ctx, mma));
        context_free(&ctx);
    }
}

START_TEST(a_tiled_copy_gives_each_thread_its_block) {
    Dice dice = {{7, 8, 9}};
    for (int trial = 0; trial < 200; trial++) {
        Context ctx = {0};
        int64_t grid[] = {1 + roll(&dice, 8), 1 + roll(&dice, 8)}, block[] = {1 + roll(&dice, 4), 1 + roll(&dice, 4)};
        const Layout *threads = shuffled_layout(&ctx, &dice, 2, grid), *values = shuffled_layout(&ctx, &dice, 2, block);
        const TiledCopy *copy = tiled_copy_make(&ctx, copy_atom_named("auto"), threads, values, NULL, TYPE_NONE);
        int64_t rows = grid[0] * block[0], columns = grid[1] * block[1];
        const Layout *tv = tiled_copy_tile(&ctx, copy, 2, (int64_t[]){2 * rows, 3 * columns});
        for (int64_t i = 0; i < 6 * rows * columns; i++) {
            int64_t row = i % (2 * rows), column = i / (2 * rows), repeat = row / rows + 2 * (column / columns);
            int64_t thread = layout_at(threads, row % rows / block[0] + grid[0] * (column % columns / block[1]));
            int64_t value =
                layout_at(values, row % block[0] + block[0] * (column % block[1])) + layout_size(values) * repeat;
            REQUIRE(layout_at(tv, thread + copy->threads * value) == i, "%s", tiled_copy_text(&ctx, copy));
        }
        context_free(&ctx);
    }
}

// Lane 8j + r addresses row r of matrix j. Lane t gets elements 2(t%4) and the next of row t/4, or of that column.
static void play_matrix_copy(Context *ctx, const TiledCopy *copy) {
    const CopyAtom *atom = copy->atom;
    const Layout *rows =
        tiled_copy_side(ctx, copy, atom->kind == COPY_LDMATRIX ? SIDE_SOURCE : SIDE_DESTINATION, TYPE_F16);
    for (int i = 0; i < layout_size(copy->tv); i++) {
        int thread = i % copy->threads, value = i / copy->threads, lane = thread % 32;
        int instruction = value / 2 / atom->matrices, matrix = value / 2 % atom->matrices;
        int major = lane / 4, minor = lane % 4 * 2 + value % 2;
        int addresser = thread - lane + 8 * matrix + (atom->trans ? minor : major);
        int64_t element =
            layout_at(rows, addresser + copy->threads * (8 * instruction + (atom->trans ? major : minor)));
        REQUIRE(element == layout_at(copy->tv, i), "%s", tiled_copy_text(ctx, copy));
    }
}

START_TEST(a_matrix_copy_delivers_what_the_mma_wants) {
    Context ctx = {0};
    const Layout *warps = layout_from_extents(&ctx, 2, (int64_t[]){2, 2});
    const Layout *tile[] = {NULL, layout_leaf(&ctx, 32, 1), layout_leaf(&ctx, 32, 1)};
    for (int swizzled = 0; swizzled < 2; swizzled++) {
        const TiledMma *mma = tiled_mma_make(&ctx, mma_atom_named(&ctx, "mma.m16n8k16.f16.f16.f16.f16"),
                                             layout_swizzled(&ctx, swizzle_make(&ctx, swizzled, 0, 1), warps), tile);
        for (int i = 0; copy_atom_at(i); i++)
            for (Operand operand = OPERAND_A; operand < OPERAND_COUNT && copy_atom_at(i)->matrices; operand++)
                play_matrix_copy(&ctx, tiled_copy_from_mma(&ctx, copy_atom_at(i), mma, operand, TYPE_F16));
    }
    context_free(&ctx);
}

int main(void) {
    TCase *cases = tcase_create("tiled");
    tcase_add_test(cases, every_atom_holds_each_element_once_and_is_found_by_name);
    tcase_add_test(cases, b1_m16n8k128_follows_the_isa);
    tcase_add_test(cases, the_default_atom_suits_the_target);
    tcase_add_test(cases, a_tiled_mma_makes_each_product_once);
    tcase_add_test(cases, a_tiled_copy_gives_each_thread_its_block);
    tcase_add_test(cases, a_matrix_copy_delivers_what_the_mma_wants);
    return run_cases("tiled", cases);
}
