// The tile IR: a kernel after folding. Statements act on whole tiles by logical coordinates, and every scalar is the
// same in all threads. The folder writes what the source says; the passes fill in the fields marked "passes" and
// rewrite statements until each has a direct lowering.
#ifndef TL_IR_TILE_H
#define TL_IR_TILE_H

#include "ir/layout/tiled.h"
#include "ir/machine/target.h"
#include "ir/scalar/expr.h"

enum { MAX_RANK = 6, WARP_THREADS = 32, WARPGROUP_WARPS = 4, WARPGROUP_THREADS = 128, VECTOR_BITS = 128 };

typedef enum Space { SPACE_GLOBAL, SPACE_SHARED, SPACE_REGISTER } Space;

typedef enum ParameterRole { ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_SCRATCH, ROLE_ZEROED } ParameterRole;

typedef struct Tensor {
    const char *name; // NULL for a temporary
    Span span;
    Span pin_span; // the pinned layout's expression; if none, the empty span where ` @ layout` would go, if it can
    int id;        // its place in Kernel.tensors
    Space space;
    Type type;
    int rank;                // 0 for a mutable scalar
    Expr *extents[MAX_RANK]; // constants, unless global

    ParameterRole role;      // global
    Expr *strides[MAX_RANK]; // global, in elements

    bool has_free_pitch; // global: row-major, with whatever pitches the caller has

    // Shared: coordinates to offsets, injective, with one top-level mode for each of the tensor's (any rank, if it has
    // one). Register: (thread, value) to the column-major index, over the whole tile; if it has fewer threads than run
    // it, thread t acts as t % threads. NULL until inferred.
    const Layout *layout;
    bool pinned;
    const TiledMma *accumulates_for; // set if pinned as `@ MMA.C`
    struct Pipe *pipe;               // the pipe that it is a field of
    struct View *stands_for;         // while folding: an index tile that has a run-time extent, and is not read yet

    // Passes
    bool is_handed_over;       // global: one role writes it and another uses it, so pipes must order them
    bool is_padded;            // register: its extents are larger than the source says
    Expr *realign_when;        // global: when the loader should pass an aligned copy, or NULL
    int64_t base, stage_bytes; // shared: byte offset of stage 0, and between stages
    int stages;                // shared: 0 unless it is a ring
    Expr *stage;               // of a ring: the stage that a statement means
    VEC(struct Stmt *) copies; // shared: as of the last list_copies
    const struct Team *team;   // register: who holds it
    struct Share *share;       // register: its layout, taken apart
} Tensor;

// A tensor seen through a change of coordinates. `index`, `bit` and `mask` are in terms of the view's COORDs, and of
// ELEMENTs of index tiles (of the view's rank) in a gather or scatter.
typedef struct View {
    Tensor *tensor;
    Type type; // differs from the tensor's after a bitcast
    int rank;
    Expr *extents[MAX_RANK];     // constants, in a view that a statement uses
    Expr *index[MAX_RANK];       // the tensor's coordinate; meaningless where the mask is false
    Expr *bit;                   // bits from the start of that element: 0 unless bitcast to a narrower type
    Expr *mask;                  // the conjunction of every edge on the way down, the tensor's own included
    Expr *fill;                  // a scalar of `type`, read where the mask is false
    const struct View *unpadded; // passes: the view that this one extends, or NULL
    bool is_vectored;            // threads try vectors at run time
    bool is_streamed;            // the L2 cache should not keep it
    bool may_repeat;             // index tiles or run-time strides may show an element twice
    bool has_fill;               // while folding: the source chose `fill`
    const struct Pick *picks;    // while folding: the run-time scalars that have indexed it
} View;

typedef struct Pipe {
    const char *name;
    Span span;
    int id, stages;
    VEC(Tensor *) fields;
    struct PipePlan *plan; // passes
} Pipe;

typedef enum StmtKind {
    STMT_DECLARE, // `tile` (shared or register) starts here, undefined, and lasts to the end of the block
    STMT_MAP,     // tile[c] = value; ELEMENTs have the tile's rank, and in each mode its extent or 1
    STMT_COPY,    // target[c] = source[c]; equal types and extents
    STMT_ATOMIC,  // tile[c] = target[c], if there is a tile; target[c] = op(target[c], source[c]); source is a whole
                  // register tile; op is ADD, MIN, MAX, AND, OR, XOR, or SELECT for an exchange
    STMT_MMA,     // tile[m,n] += source[m,k] * second[n,k]; `tile` is a register tile, and neither view is a gather
    STMT_REDUCE,  // tile = op over `mode` of source, a whole register tile; op is ADD, MUL, MIN, MAX, AND, OR or XOR
    STMT_SCAN,    // likewise, inclusive
    STMT_EXTRACT, // var = the only element of `tile`
    STMT_ARRIVE,  // var (bool) = this block is the last of `value` to arrive at `target`, one global s32 or u32
    STMT_PRINT,   // `items`, on one line
    STMT_IF,      // on `value`: body, otherwise
    STMT_FOR,     // var = begin, begin + step, ... while below `end`; step > 0; `stages`
    STMT_ROLE,    // `body` runs on its own warps; roles are the last statements of a kernel's top level
    STMT_PUT,     // `body` writes the fields of the next stage of `pipe`
    STMT_TAKE,    // `body` reads them
    STMT_SKIP,    // this role passes over `value` stages of `pipe`

    // Written by passes only
    STMT_SYNC,  // only what its choices' `before` says
    STMT_CLAIM, // a loop starts to fill ring `tile`, and orders its own accesses to it
    STMT_YIELD, // that loop is over, with copies still in flight
    STMT_AHEAD, // `body`, with `value` for the loop's `var`; its loads give their fill unless `value` is below `end`
} StmtKind;

typedef struct PrintItem {
    const char *text; // one of these three
    Expr *scalar;
    Tensor *tile; // in registers
} PrintItem;

typedef VEC(struct Stmt *) Block;

typedef struct Stmt {
    StmtKind kind;
    Span span;
    Span pin_span; // the expression after `with`; if none, the empty span where ` with ...` would go, if it can
    Tensor *tile;
    View *source, *second, *target;
    Expr *value, *var;
    Expr *begin, *end, *step;
    ExprOp op;
    int mode;
    int stages; // 0 or 1: not pipelined
    Block body, otherwise;
    Pipe *pipe;
    const char *name;                 // of a role
    int first_warp, warps, registers; // of a role; registers is 0 if not given
    VEC(PrintItem) items;

    const CopyAtom *copy_atom; // pinned, by itself or in a tiled copy; NULL if not, or `auto`
    const Layout *copy_layout; // a pinned tiled copy's (thread, value) layout, over the whole tile
    const TiledMma *mma;       // pinned or inferred
    const MmaAtom *mma_atom;   // pinned by itself: the arrangement is inferred

    struct Choices *chosen; // passes
} Stmt;

// A parameter, in source order.
typedef struct Parameter {
    Tensor *tensor;
    Expr *scalar; // a SYMBOL, if it is no tensor
} Parameter;

// A condition on symbols alone, checked at launch.
typedef struct Requirement {
    Expr *condition;
    const char *message;
} Requirement;

typedef struct Kernel {
    Context *ctx;
    Exprs *exprs;
    const char *name;
    Span span;
    VEC(Parameter) parameters;
    VEC(Requirement) requirements;
    VEC(Tensor *) tensors;
    VEC(Pipe *) pipes;
    Expr *grid[3]; // in symbols alone
    int cluster[3];
    int threads;           // a multiple of 32
    int blocks_per_sm;     // 0 if not given
    int tensor_cores_from; // passes: the capability at which a product that is scalar here gets an atom, or 0
    Block body;
} Kernel;

// ---- ir/tile.c
Tensor *tensor_new(Kernel *kernel, Space space, Type type, int rank, const int64_t *extents, Span span);
int64_t tensor_size(const Tensor *tensor);                  // not of a global one
Expr *tensor_address(Kernel *kernel, const Tensor *tensor); // global: the SYMBOL NAME.address
// In elements, for a global tensor or a shared one that has its layout.
Expr *tensor_offset(Exprs *x, const Tensor *tensor, Expr *const *index);
Stmt *stmt_new(Kernel *kernel, StmtKind kind, Span span);
View *view_whole(Kernel *kernel, Tensor *tensor);
bool view_is_whole(const View *view);
bool views_equal(const View *a, const View *b);
unsigned view_uses(const View *view); // the kinds of leaf in its expressions
int64_t view_size(const View *view);
// The view whose element at c is `view`'s at coords(c), for COORDs c of the given extents. It adds `view`'s edges to
// the mask.
View *view_through(Kernel *kernel, const View *view, int rank, Expr *const *extents, Expr *const *coords);
Expr *layout_expr(Exprs *x, const Layout *layout, Expr *index); // layout(index), swizzle included; index < size
Expr *swizzle_expr(Exprs *x, const Swizzle *swizzle, Expr *offset);
// The block's index along an axis, and its cluster's index and its place in that cluster.
Expr *kernel_block(Kernel *kernel, int axis);
Expr *kernel_cluster(Kernel *kernel, int axis);
Expr *kernel_cluster_rank(Kernel *kernel, int axis);

#endif
