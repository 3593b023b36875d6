// The atom table. A row of `families` stands for every mix of its input types, and for wgmma every N; the
// thread-value layouts follow from the shape and from how many elements share a register.
#include "ir/machine/atom.h"
#include "ir/layout/algebra.h"
#include "lang/suggest.h"
#include "lang/text.h"

#include <stdio.h>
#include <string.h>

enum { WARP = 32, WARPGROUP = 128, QUAD_PAIR = 8, REGISTER_BITS = 32, NAME_SIZE = 64 };
enum { WGMMA_MAX_N = 256 };

typedef struct Family {
    MmaKind kind;
    int m, n, k;    // n is 0 where there is a choice
    Type inputs[2]; // A and B may each have either
    Type accumulator;
    int target;
    MmaOperator op;
    const char *orientation; // of a quad-pair atom
} Family;

#define ONE(type)                                                                                                      \
    { TYPE_##type, TYPE_NONE }
#define INT8                                                                                                           \
    { TYPE_S8, TYPE_U8 }
#define INT4                                                                                                           \
    { TYPE_S4, TYPE_U4 }
#define FP8                                                                                                            \
    { TYPE_E4M3, TYPE_E5M2 }
#define ROW(kind, m, n, k, inputs, accumulator, target)                                                                \
    { MMA_##kind, m, n, k, inputs, TYPE_##accumulator, target, MMA_MULTIPLY, NULL }
#define BITS(m, k, op, target)                                                                                         \
    { MMA_SYNC, m, 8, k, ONE(B1), TYPE_S32, target, MMA_##op##_POPC, NULL }
#define QUAD(orientation, accumulator)                                                                                 \
    { MMA_SYNC, 8, 8, 4, ONE(F16), TYPE_##accumulator, 75, MMA_MULTIPLY, orientation }

// For given types the best comes first.
static const Family families[] = {
    ROW(SYNC, 16, 8, 16, ONE(F16), F32, 80),
    ROW(SYNC, 16, 8, 16, ONE(F16), F16, 80),
    ROW(SYNC, 16, 8, 8, ONE(F16), F32, 75),
    ROW(SYNC, 16, 8, 8, ONE(F16), F16, 75),
    QUAD("row.col", F32),
    QUAD("col.row", F32),
    QUAD("row.row", F32),
    QUAD("col.col", F32),
    QUAD("row.col", F16),
    QUAD("col.row", F16),
    QUAD("row.row", F16),
    QUAD("col.col", F16),
    ROW(SYNC, 16, 8, 16, ONE(BF16), F32, 80),
    ROW(SYNC, 16, 8, 8, ONE(BF16), F32, 80),
    ROW(SYNC, 16, 8, 8, ONE(TF32), F32, 80),
    ROW(SYNC, 16, 8, 4, ONE(TF32), F32, 80),
    ROW(SYNC, 16, 8, 8, ONE(F64), F64, 90),
    ROW(SYNC, 16, 8, 16, ONE(F64), F64, 90),
    ROW(SYNC, 16, 8, 4, ONE(F64), F64, 90),
    ROW(SYNC, 8, 8, 4, ONE(F64), F64, 80),
    ROW(SYNC, 16, 8, 32, FP8, F32, 89),
    ROW(SYNC, 16, 8, 32, FP8, F16, 89),
    ROW(SYNC, 16, 8, 32, INT8, S32, 80),
    ROW(SYNC, 16, 8, 16, INT8, S32, 80),
    ROW(SYNC, 8, 8, 16, INT8, S32, 75),
    ROW(SYNC, 16, 8, 64, INT4, S32, 80),
    ROW(SYNC, 16, 8, 32, INT4, S32, 80),
    ROW(SYNC, 8, 8, 32, INT4, S32, 75),
    BITS(16, 256, AND, 80),
    BITS(16, 128, AND, 80),
    BITS(8, 128, AND, 80),
    BITS(16, 256, XOR, 80),
    BITS(16, 128, XOR, 80),
    BITS(8, 128, XOR, 75),
    ROW(FMA, 1, 1, 1, ONE(F32), F32, 75),
    ROW(FMA, 1, 1, 1, ONE(F64), F64, 75),
    ROW(DP4A, 1, 1, 4, INT8, S32, 75),
    ROW(WGMMA, 64, 0, 16, ONE(F16), F32, 90),
    ROW(WGMMA, 64, 0, 16, ONE(F16), F16, 90),
    ROW(WGMMA, 64, 0, 16, ONE(BF16), F32, 90),
    ROW(WGMMA, 64, 0, 8, ONE(TF32), F32, 90),
    ROW(WGMMA, 64, 0, 32, FP8, F32, 90),
    ROW(WGMMA, 64, 0, 32, FP8, F16, 90),
    ROW(WGMMA, 64, 0, 32, INT8, S32, 90),
};

static const char *const mnemonics[] = {
    [MMA_SYNC] = "mma", [MMA_WGMMA] = "wgmma", [MMA_FMA] = "fma", [MMA_DP4A] = "dp4a"};

#define VECTOR(bits)                                                                                                   \
    { "vector.b" #bits, COPY_VECTOR, bits, 0, false, CACHE_UNSTATED, 75, 1 }
#define ASYNC(bits, suffix, cache)                                                                                     \
    { "cp.async.b" #bits suffix, COPY_ASYNC, bits, 0, false, CACHE_##cache, 80, 1 }
#define MATRIX(name, kind, count, trans, target)                                                                       \
    { name, COPY_##kind, (count)*REGISTER_BITS, count, trans, CACHE_UNSTATED, target, WARP }
#define MATRICES(count)                                                                                                \
    MATRIX("ldmatrix.x" #count, LDMATRIX, count, false, 75),                                                           \
        MATRIX("ldmatrix.x" #count ".trans", LDMATRIX, count, true, 75),                                               \
        MATRIX("stmatrix.x" #count, STMATRIX, count, false, 90),                                                       \
        MATRIX("stmatrix.x" #count ".trans", STMATRIX, count, true, 90)

static const CopyAtom copy_atoms[] = {
    {"auto", COPY_AUTO, 0, 0, false, CACHE_UNSTATED, 75, 1},
    VECTOR(8),
    VECTOR(16),
    VECTOR(32),
    VECTOR(64),
    VECTOR(128),
    ASYNC(32, "", UNSTATED),
    ASYNC(32, ".ca", CA),
    ASYNC(64, "", UNSTATED),
    ASYNC(64, ".ca", CA),
    ASYNC(128, "", UNSTATED),
    ASYNC(128, ".ca", CA),
    ASYNC(128, ".cg", CG),
    MATRICES(1),
    MATRICES(2),
    MATRICES(4),
    {"tma", COPY_TMA, 0, 0, false, CACHE_UNSTATED, 90, 1},
};

// One member of a family.
typedef struct Variant {
    const Family *family;
    Type a, b;
    int n;
} Variant;

static int next_wgmma_n(const Family *family, int n) {
    return n + (family->accumulator == TYPE_S32 && n >= 32 ? 16 : 8);
}

// Steps through every atom, starting from a zeroed variant.
static bool next_variant(Variant *variant) {
    const Family *family = variant->family;
    if (family && !family->n && variant->n < WGMMA_MAX_N) {
        variant->n = next_wgmma_n(family, variant->n);
        return true;
    }
    if (family && family->inputs[1] != TYPE_NONE && variant->b == family->inputs[0]) {
        variant->b = family->inputs[1];
    } else if (family && family->inputs[1] != TYPE_NONE && variant->a == family->inputs[0]) {
        *variant = (Variant){.family = family, .a = family->inputs[1], .b = family->inputs[0]};
    } else {
        family = family ? family + 1 : families;
        if (family == families + COUNT_OF(families)) return false;
        *variant = (Variant){.family = family, .a = family->inputs[0], .b = family->inputs[0]};
    }
    variant->n = family->n ? family->n : next_wgmma_n(family, 0);
    return true;
}

static void spell(const Variant *variant, bool as_ptx, char name[NAME_SIZE]) {
    static const char *const operators[] = {
        [MMA_MULTIPLY] = "", [MMA_AND_POPC] = ".and.popc", [MMA_XOR_POPC] = ".xor.popc"};
    const Family *family = variant->family;
    const char *a = type_name(variant->a), *b = type_name(variant->b), *c = type_name(family->accumulator);
    const char *orientation = family->orientation ? family->orientation : as_ptx ? "row.col" : "";
    switch (family->kind) {
    case MMA_SYNC:
        (void)snprintf(name, NAME_SIZE, "mma%s.m%dn%dk%d%s%s.%s.%s.%s.%s%s", as_ptx ? ".sync.aligned" : "", family->m,
                       variant->n, family->k, *orientation ? "." : "", orientation, c, a, b, c, operators[family->op]);
        break;
    case MMA_WGMMA:
        (void)snprintf(name, NAME_SIZE, "wgmma%s.m%dn%dk%d.%s.%s.%s", as_ptx ? ".mma_async.sync.aligned" : "",
                       family->m, variant->n, family->k, c, a, b);
        break;
    case MMA_FMA: (void)snprintf(name, NAME_SIZE, "fma%s.%s", as_ptx ? ".rn" : "", c); break;
    case MMA_DP4A: (void)snprintf(name, NAME_SIZE, "dp4a.%c32.%c32", a[0], b[0]); break;
    }
}

static const Layout *without_unit_leaves(Context *ctx, Leaf first, Leaf second, Leaf third) {
    Leaf leaves[] = {first, second, third};
    int count = 0;
    for (int i = 0; i < COUNT_OF(leaves); i++)
        if (leaves[i].extent > 1) leaves[count++] = leaves[i];
    return layout_from_leaves(ctx, count, leaves);
}

// Four neighbouring lanes share a row, holding `run` adjacent columns each, and a warp takes 8 or 16 rows. A thread's
// values go along its run, then 8 rows down, then on to the next columns.
static const Layout *fragment(Context *ctx, int64_t rows, int64_t columns, int64_t run) {
    Leaf warps = {rows > 16 ? rows / 16 : 1, 16}, halves = {rows > 8 ? 2 : 1, 8};
    return layout_pair(
        ctx, without_unit_leaves(ctx, (Leaf){4, run * rows}, (Leaf){8, 1}, warps),
        without_unit_leaves(ctx, (Leaf){run, rows}, halves, (Leaf){columns / (4 * run), 4 * run * rows}));
}

static const Layout *quad_pair_input(Context *ctx, bool along_k) {
    if (along_k) return layout_from_extents(ctx, 2, (int64_t[]){8, 4});
    return layout_pair(ctx, layout_from_leaves(ctx, 2, (Leaf[]){{4, 8}, {2, 4}}), layout_leaf(ctx, 4, 1));
}

static void set_quad_pair_layouts(Context *ctx, MmaAtom *atom, const char *orientation) {
    atom->thr_id = layout_from_leaves(ctx, 2, (Leaf[]){{4, 1}, {2, 16}});
    atom->tv[OPERAND_A] = quad_pair_input(ctx, !strncmp(orientation, "row.", 4));
    atom->tv[OPERAND_B] = quad_pair_input(ctx, strstr(orientation, ".col") != NULL);
    atom->tv[OPERAND_C] = atom->types[OPERAND_C] == TYPE_F16
                              ? layout_from_extents(ctx, 2, (int64_t[]){8, 8})
                              : layout_pair(ctx, layout_from_leaves(ctx, 3, (Leaf[]){{2, 1}, {2, 16}, {2, 4}}),
                                            layout_from_leaves(ctx, 3, (Leaf[]){{2, 8}, {2, 2}, {2, 32}}));
}

static void set_layouts(Context *ctx, MmaAtom *atom) {
    atom->thr_id = layout_leaf(ctx, atom->threads, atom->threads > 1);
    if (atom->threads == 1) {
        atom->tv[OPERAND_A] = atom->tv[OPERAND_B] = layout_from_extents(ctx, 2, (int64_t[]){1, atom->k});
        atom->tv[OPERAND_C] = layout_from_extents(ctx, 2, (int64_t[]){1, 1});
        return;
    }
    int bits = type_bits(atom->types[OPERAND_A]), run = bits < REGISTER_BITS ? REGISTER_BITS / bits : 1;
    atom->tv[OPERAND_A] = fragment(ctx, atom->m, atom->k, run);
    atom->tv[OPERAND_B] = atom->kind == MMA_WGMMA
                              ? layout_pair(ctx, layout_leaf(ctx, WARPGROUP, 0),
                                            layout_from_extents(ctx, 2, (int64_t[]){atom->n, atom->k}))
                              : fragment(ctx, atom->n, atom->k, run);
    atom->tv[OPERAND_C] = fragment(ctx, atom->m, atom->n, 2);
}

static const MmaAtom *build(Context *ctx, const Variant *variant) {
    static const int threads[] = {[MMA_SYNC] = WARP, [MMA_WGMMA] = WARPGROUP, [MMA_FMA] = 1, [MMA_DP4A] = 1};
    const Family *family = variant->family;
    char *name = NEW_ARRAY(ctx, char, NAME_SIZE), *ptx = NEW_ARRAY(ctx, char, NAME_SIZE);
    spell(variant, false, name);
    spell(variant, true, ptx);
    MmaAtom *atom = NEW(ctx, MmaAtom);
    *atom = (MmaAtom){
        .name = name,
        .ptx = ptx,
        .kind = family->kind,
        .op = family->op,
        .m = family->m,
        .n = variant->n,
        .k = family->k,
        .types = {variant->a, variant->b, family->accumulator},
        .target = family->target,
        .arch_specific = family->kind == MMA_WGMMA,
        .threads = family->orientation ? QUAD_PAIR : threads[family->kind],
    };
    if (family->orientation)
        set_quad_pair_layouts(ctx, atom, family->orientation);
    else
        set_layouts(ctx, atom);
    return atom;
}

// Whether `name` is `start`, followed by `next`.
static bool starts_with(const char *name, const char *start, char next) {
    size_t length = strlen(start);
    return !strncmp(name, start, length) && name[length] == next;
}

static bool find_variant(Variant *variant, const char *start, char next) {
    while (next_variant(variant)) {
        const char *mnemonic = mnemonics[variant->family->kind];
        if (strncmp(start, mnemonic, strlen(mnemonic)) != 0) continue;
        char name[NAME_SIZE];
        spell(variant, false, name);
        if (starts_with(name, start, next)) return true;
    }
    return false;
}

static const CopyAtom *find_copy_atom(const char *start, char next) {
    for (int i = 0; i < COUNT_OF(copy_atoms); i++)
        if (starts_with(copy_atoms[i].name, start, next)) return &copy_atoms[i];
    return NULL;
}

const MmaAtom *mma_atom_named(Context *ctx, const char *name) {
    Variant variant = {0};
    return find_variant(&variant, name, '\0') ? build(ctx, &variant) : NULL;
}

const CopyAtom *copy_atom_named(const char *name) {
    return find_copy_atom(name, '\0');
}

bool atom_name_is_prefix(Context *ctx, const char *name) {
    (void)ctx;
    return find_copy_atom(name, '.') || find_variant(&(Variant){0}, name, '.');
}

const MmaAtom *mma_atom_for(Context *ctx, Type a, Type b, Type c, int target) {
    for (Variant variant = {0}; next_variant(&variant);) {
        const Family *family = variant.family;
        // xor.popc is no product, so it is used only when named.
        if (family->kind == MMA_WGMMA || family->op == MMA_XOR_POPC || family->target > target) continue;
        if (variant.a == a && variant.b == b && family->accumulator == c) return build(ctx, &variant);
    }
    return NULL;
}

MmaAtoms mma_atoms_all(Context *ctx) {
    MmaAtoms atoms = {0};
    for (Variant variant = {0}; next_variant(&variant);) PUSH(ctx, atoms, build(ctx, &variant));
    return atoms;
}

const CopyAtom *copy_atom_at(int index) {
    return index < COUNT_OF(copy_atoms) ? &copy_atoms[index] : NULL;
}

const char *atom_name_error(Context *ctx, const char *name) {
    Suggestion suggestion = {.wanted = name};
    for (int i = 0; i < COUNT_OF(copy_atoms); i++) suggest_consider(&suggestion, copy_atoms[i].name);
    const char *types = strchr(name, '.') ? strchr(strchr(name, '.') + 1, '.') : NULL;
    Text shapes = {.ctx = ctx};
    MmaAtoms atoms = mma_atoms_all(ctx);
    FOR_EACH (each, atoms) {
        const MmaAtom *atom = *each;
        if (!strcmp(name, atom->ptx)) return format(ctx, "'%s' is written '%s' here", name, atom->name);
        suggest_consider(&suggestion, atom->name);
        const char *shape = format(ctx, "m%dn%dk%d", atom->m, atom->n, atom->k);
        const char *rest = strstr(atom->name, shape);
        if (!types || !rest || !starts_with(name, mnemonics[atom->kind], '.') ||
            strcmp(rest + strlen(shape), types) != 0)
            continue;
        if (atom->kind == MMA_WGMMA)
            return format(ctx, "there is no atom '%s': with these types wgmma is m%dnNk%d, where N is %s up to %d",
                          name, atom->m, atom->k,
                          atom->types[OPERAND_C] == TYPE_S32 ? "8, 24 or a multiple of 16" : "a multiple of 8",
                          WGMMA_MAX_N);
        text_printf(&shapes, "%s%s", shapes.length ? ", " : ": the shapes with these types are ", shape);
    }
    if (atom_name_is_prefix(ctx, name)) {
        Variant variant = {0};
        const char *example =
            find_variant(&variant, name, '.') ? build(ctx, &variant)->name : find_copy_atom(name, '.')->name;
        return format(ctx, "'%s' is only the start of an atom's name, such as '%s'", name, example);
    }
    return format(ctx, "there is no atom '%s'%s", name,
                  shapes.length ? text_string(&shapes) : suggest_hint(ctx, &suggestion));
}

// In bits. A matrix is 8 rows of 128 bits, and each of the first 8, 16 or 32 lanes addresses one row.
static const Layout *matrix_copy_bits(Context *ctx, const CopyAtom *atom, bool in_registers) {
    enum { ROW_BITS = 128, MATRIX_BITS = 8 * ROW_BITS, UNIT_BITS = 16 };
    Leaf none = {1, 0}, matrices = {atom->matrices, MATRIX_BITS};
    if (!in_registers) {
        Leaf rows = {INT64_C(8) * atom->matrices, ROW_BITS}, ignored = {WARP / rows.extent, 0};
        return layout_pair(ctx, without_unit_leaves(ctx, rows, ignored, none), layout_leaf(ctx, ROW_BITS, 1));
    }
    if (!atom->trans)
        return layout_pair(ctx, layout_leaf(ctx, WARP, REGISTER_BITS),
                           without_unit_leaves(ctx, (Leaf){REGISTER_BITS, 1}, matrices, none));
    return layout_pair(ctx, without_unit_leaves(ctx, (Leaf){4, INT64_C(2) * ROW_BITS}, (Leaf){8, UNIT_BITS}, none),
                       without_unit_leaves(ctx, (Leaf){UNIT_BITS, 1}, (Leaf){2, ROW_BITS}, matrices));
}

const Layout *copy_atom_tv(Context *ctx, const CopyAtom *atom, CopySide side, Type type) {
    int bits = type_bits(type), unit = atom->trans ? 16 : atom->matrices ? REGISTER_BITS : atom->bits;
    if (!atom->bits) return layout_from_extents(ctx, 2, (int64_t[]){1, 1});
    if (bits > unit) fail(ctx, "%s moves %d-bit units, so it would split each %s", atom->name, unit, type_name(type));
    if (!atom->matrices) return layout_from_extents(ctx, 2, (int64_t[]){1, atom->bits / bits});
    bool in_registers = (side == SIDE_DESTINATION) == (atom->kind == COPY_LDMATRIX);
    return layout_coalesce_modes(ctx, layout_upcast(ctx, matrix_copy_bits(ctx, atom, in_registers), bits));
}
