// Atoms: the instructions that multiply and copy, each with the thread-value layouts that say who holds what.
// Rows are built on request, so compare atoms by name.
#ifndef TL_IR_MACHINE_ATOM_H
#define TL_IR_MACHINE_ATOM_H

#include "ir/layout/layout.h"
#include "lang/type.h"

// A is M×K, B is N×K and C is M×N.
typedef enum Operand { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT } Operand;

typedef enum MmaKind { MMA_SYNC, MMA_WGMMA, MMA_FMA, MMA_DP4A } MmaKind;
typedef enum MmaOperator { MMA_MULTIPLY, MMA_AND_POPC, MMA_XOR_POPC } MmaOperator;

typedef struct MmaAtom {
    const char *name; // mma.m16n8k16.f32.f16.f16.f32
    const char *ptx;  // mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
    MmaKind kind;
    MmaOperator op;
    int m, n, k;
    Type types[OPERAND_COUNT];
    int target;         // the lowest: 75, 80, 89 or 90
    bool arch_specific; // sm_90a and nothing later
    int threads;
    const Layout *thr_id; // the atom's thread -> lane
    // (thread, value) -> column-major index in the operand. Values are in register order, low bits first.
    // Each thread of a wgmma sees the whole of B; its A is that of the register form.
    const Layout *tv[OPERAND_COUNT];
} MmaAtom;

typedef enum CopyKind { COPY_AUTO, COPY_VECTOR, COPY_ASYNC, COPY_LDMATRIX, COPY_STMATRIX, COPY_TMA } CopyKind;
typedef enum CacheOperator { CACHE_UNSTATED, CACHE_CA, CACHE_CG } CacheOperator;

typedef struct CopyAtom {
    const char *name; // auto, vector.b64, cp.async.b128.cg, ldmatrix.x4.trans, tma
    CopyKind kind;
    int bits;     // what one thread moves: for a matrix copy, its registers; 0 for auto and tma
    int matrices; // 1, 2 or 4, or 0
    bool trans;
    CacheOperator cache;
    int target;  // the lowest
    int threads; // 1, or 32 for a matrix copy
} CopyAtom;

// NULL if there is none.
const MmaAtom *mma_atom_named(Context *ctx, const char *name);
const CopyAtom *copy_atom_named(const char *name);
// Whether `name`, then a dot, starts some atom's name: true of "mma" and "cp.async".
bool atom_name_is_prefix(Context *ctx, const char *name);
// A whole message for a name that is no atom's: why not, or what was meant.
const char *atom_name_error(Context *ctx, const char *name);

// The best atom other than wgmma for an unpinned mma, or NULL. Scalar fma serves f32, and f64 below sm_80.
const MmaAtom *mma_atom_for(Context *ctx, Type a, Type b, Type c, int target);

typedef VEC(const MmaAtom *) MmaAtoms;
MmaAtoms mma_atoms_all(Context *ctx);
const CopyAtom *copy_atom_at(int index); // NULL past the last

// (thread, value) -> position among the elements of `type` that one instruction moves.
typedef enum CopySide { SIDE_SOURCE, SIDE_DESTINATION } CopySide;
const Layout *copy_atom_tv(Context *ctx, const CopyAtom *atom, CopySide side, Type type);

#endif
