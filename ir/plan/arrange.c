#include "ir/plan/arrange.h"

enum { WGMMA_ROWS = 64, WGMMA_MAX_COLUMNS = 256, WGMMA_K_BITS = 256, THREAD_RUN = 4 };
enum { WGMMA_OTHER_REGISTERS = 30, LARGE_F64_REGISTERS = 64 };

int least_registers(const MmaAtom *atom) {
    Type sum = atom->types[OPERAND_C];
    if (atom->kind == MMA_WGMMA) return atom->n * type_bits(sum) / (2 * WORD_BITS) + WGMMA_OTHER_REGISTERS;
    return sum == TYPE_F64 && atom->m > 8 ? LARGE_F64_REGISTERS : 0;
}

bool has_types(const Stmt *product, const MmaAtom *atom) {
    return atom->types[OPERAND_A] == product->mma.inputs[OPERAND_A]->type &&
           atom->types[OPERAND_B] == product->mma.inputs[OPERAND_B]->type &&
           atom->types[OPERAND_C] == product->mma.accumulator->type;
}

static bool has_warpgroups(const Team *team) {
    return team->threads % WARPGROUP_THREADS == 0 && team->first_warp * WARP_THREADS % WARPGROUP_THREADS == 0;
}

bool mma_fits(const Stmt *product, const TiledMma *mma) {
    for (Axis axis = AXIS_M; axis < AXIS_COUNT; axis++)
        if (mma_extent(product, axis) % mma->tile[axis]) return false;
    const Team *team = product->team;
    return has_types(product, mma->atom) && mma->threads <= team->threads &&
           (mma->atom->kind != MMA_WGMMA || has_warpgroups(team));
}

// As many atoms as there are threads for, placed so that each loads the least.
static void divide_among(const Stmt *product, const MmaAtom *atom, int64_t columns_unit, bool by_rows, int64_t *best) {
    int64_t rows = mma_extent(product, AXIS_M), columns = mma_extent(product, AXIS_N);
    int64_t most = product->team->threads / atom->threads;
    best[0] = best[1] = 1;
    for (int64_t m = 1; m <= most; m++)
        for (int64_t n = 1; m * n <= most && rows % (m * atom->m) == 0; n++) {
            bool fills_warps = atom->threads == 1 || atom->threads >= WARP_THREADS || is_power_of_two(m * n);
            if (columns % (n * columns_unit) || !fills_warps || m * n < best[0] * best[1]) continue;
            if (m * n == best[0] * best[1] && !by_rows && rows / m + columns / n >= rows / best[0] + columns / best[1])
                continue;
            best[0] = m;
            best[1] = n;
        }
}

// A scalar atom's thread takes runs of neighbouring columns and of K, so that it can load and store vectors.
static const TiledMma *arrange_scalars(Build *build, const Stmt *product, const MmaAtom *atom, const int64_t *atoms) {
    Context *ctx = build->ctx;
    int64_t run = common_divisor(mma_extent(product, AXIS_N) / atoms[1], THREAD_RUN);
    int64_t depth = common_divisor(mma_extent(product, AXIS_K) / atom->k,
                                   VECTOR_BITS / (type_bits(atom->types[OPERAND_A]) * atom->k));
    const Layout *permutations[] = {NULL, layout_from_leaves(ctx, 2, (Leaf[]){{atoms[1], run}, {run, 1}}),
                                    layout_leaf(ctx, depth * atom->k, 1)};
    return tiled_mma_make(ctx, atom, layout_from_leaves(ctx, 2, (Leaf[]){{atoms[0], atoms[1]}, {atoms[1], 1}}),
                          permutations);
}

const TiledMma *arrange_atom(Build *build, const Stmt *product, const MmaAtom *atom, bool by_rows) {
    if (mma_extent(product, AXIS_M) % atom->m || mma_extent(product, AXIS_N) % atom->n ||
        mma_extent(product, AXIS_K) % atom->k || (atom->kind == MMA_WGMMA && !has_warpgroups(product->team)) ||
        least_registers(atom) > registers_at_launch(build))
        return NULL;
    int64_t atoms[2];
    divide_among(product, atom, atom->n, atom->threads > 1 && (by_rows || atom->kind == MMA_WGMMA), atoms);
    if (atom->threads == 1) return arrange_scalars(build, product, atom, atoms);
    return tiled_mma_make(build->ctx, atom, layout_from_extents(build->ctx, 2, atoms), NULL);
}

const TiledMma *arrange_wgmma(Build *build, const Stmt *product) {
    int64_t atoms[2], columns = mma_extent(product, AXIS_N), unit = product->mma.accumulator->type == TYPE_S32 ? 16 : 8;
    if (mma_extent(product, AXIS_M) % WGMMA_ROWS || columns % unit) return NULL;
    divide_among(product, &(MmaAtom){.m = WGMMA_ROWS, .threads = WARPGROUP_THREADS}, unit, true, atoms);
    int64_t fitting = (registers_at_launch(build) - WGMMA_OTHER_REGISTERS) * 2 * WORD_BITS /
                      type_bits(product->mma.accumulator->type);
    int64_t n = smaller(columns / atoms[1], smaller(fitting / unit * unit, WGMMA_MAX_COLUMNS));
    if (n < unit) return NULL;
    while (columns / atoms[1] % n) n -= unit;
    const MmaAtom *atom = mma_atom_named(
        build->ctx, format(build->ctx, "wgmma.m64n%dk%d.%s.%s.%s", (int)n,
                           WGMMA_K_BITS / type_bits(product->mma.inputs[OPERAND_A]->type),
                           type_name(product->mma.accumulator->type), type_name(product->mma.inputs[OPERAND_A]->type),
                           type_name(product->mma.inputs[OPERAND_B]->type)));
    return atom ? arrange_atom(build, product, atom, true) : NULL;
}

const TiledMma *arrange_best_atom(Build *build, const Stmt *product, bool by_rows) {
    const MmaAtom *best =
        mma_atom_for(build->ctx, product->mma.inputs[OPERAND_A]->type, product->mma.inputs[OPERAND_B]->type,
                     product->mma.accumulator->type, build->target->sm);
    const TiledMma *mma = best ? arrange_atom(build, product, best, by_rows) : NULL;
    if (mma || !best) return mma;
    MmaAtoms atoms = mma_atoms_all(build->ctx);
    FOR_EACH (each, atoms) {
        const MmaAtom *atom = *each;
        if (has_types(product, atom) && atom->kind != MMA_WGMMA && atom->op == best->op &&
            target_reaches(build->target, atom->target))
            mma = arrange_atom(build, product, atom, by_rows);
        if (mma) break;
    }
    return mma;
}
