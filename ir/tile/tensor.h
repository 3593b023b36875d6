// The data of the tile IR: tensors, and the views through which statements see them. A field that names a pass is zero
// until that pass fills it in.
#ifndef TL_IR_TILE_TENSOR_H
#define TL_IR_TILE_TENSOR_H

#include "ir/machine/machine.h"
#include "ir/machine/space.h"
#include "ir/machine/tiled.h"
#include "ir/scalar/expr.h"

enum { MAX_RANK = 6 };
enum { REALIGNED_RANK = 4 }; // the highest rank of which the loader can pass an aligned copy

typedef enum ParameterRole { ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_SCRATCH, ROLE_ZEROED } ParameterRole;

typedef struct Tensor {
    const char *name; // NULL for a temporary
    Span span;
    Span pin_span; // the pinned layout's expression; if none, the empty span where ` @ layout` would go, if it can
    const struct Tensor *origin; // if it is a clone: the tensor that the folder made
    int id;                      // its place in Kernel.tensors
    Space space;
    Type type;
    int rank;                // 0 for a mutable scalar
    Expr *extents[MAX_RANK]; // constants, unless global

    // Shared: coordinates to offsets, injective, with one top-level mode for each of the tensor's (any rank, if it has
    // one). Register: (thread, value) to the column-major index, over the whole tile; if it has fewer threads than run
    // it, thread t acts as t % threads. NULL until inferred.
    const Layout *layout;
    bool pinned;

    // In global memory
    ParameterRole role;
    Expr *strides[MAX_RANK]; // in elements
    bool has_free_pitch;     // it is row-major, with whatever pitches the caller has
    bool is_handed_over;     // prepare: one role writes it and another uses it, so pipes must order them
    Expr *repays_realigning; // copies: the sizes at which an aligned copy of a misaligned input pays; NULL for never
    Expr *realign_when;      // copies: when the loader should pass an aligned copy, or NULL

    // In shared memory, or in tensor memory, where places and sizes count columns in place of bytes
    struct Pipe *pipe;         // that it is a field of
    VEC(struct Stmt *) copies; // to and from it, as of the last link_kernel
    int stages;                // pipeline: 0 unless it is a ring
    bool is_window;            // windows: it holds misaligned rows of a global tensor
    Expr *stage;               // pipeline: in a ring of cp.async groups, the stage that a statement means
    int64_t base, stage_bytes; // allocate: the byte offset of stage 0, and that between stages

    // In registers
    const TiledMma *accumulates_for; // set if pinned as `@ MMA.C`, or by `products`
    struct View *stands_for;         // while folding: an index tile that has a run-time extent, and is not read yet
    const struct Team *team;         // prepare: the threads that hold it
    bool is_in_tmem;                 // `tensor_memory` will keep it there, from its declaration on
    bool is_decoded;                 // codes: it lies between codes and a product, and is made a few pairs at a time
    bool is_padded;                  // padding: its extents are larger than the source says
} Tensor;
typedef VEC(Tensor *) Tensors;

// The copies between a window and global memory. Except in PIECE_ENDS, each row starts at a multiple of 16 bytes.
typedef enum WindowPiece { NO_PIECE, PIECE_ENDS, PIECE_VECTORS, PIECE_FIRST_VECTOR } WindowPiece;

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
    const struct View *unpadded; // padding: the view that this one extends, or NULL
    const Tensor *window;        // windows: if this is a side of one of a window's pieces, the window,
    WindowPiece piece;           // and which piece; a global index may then run on past the end of a row
    bool is_vectored;            // threads try vectors at run time
    bool is_streamed;            // the L2 cache should not keep it
    bool may_repeat;             // index tiles or run-time strides may show an element twice
    bool has_fill;               // while folding: the source chose `fill`
    const struct Pick *picks;    // while folding: the run-time scalars that have indexed it
} View;

// A ring of shared tiles, through which roles hand data to each other.
typedef struct Pipe {
    const char *name;
    Span span;
    int id, stages;
    Tensors fields;
    bool is_implied;       // by stages(n): the same threads put and take, and only within that loop
    bool is_balanced;      // roles: one role takes all that another puts
    bool ends_with_takes;  // roles: after its last take, that role may use the memory for other tiles
    struct PipePlan *plan; // copies
} Pipe;
typedef VEC(Pipe *) Pipes;

// ---- Shapes: the extents of a tile, or of a view that a statement uses.
typedef struct Shape {
    int rank;
    int64_t extents[MAX_RANK];
} Shape;
Shape shape_of(int rank, Expr *const *extents);
#define SHAPE(tensor_or_view) shape_of((tensor_or_view)->rank, (tensor_or_view)->extents)
int64_t shape_size(const Shape *shape);
int64_t shape_stride(const Shape *shape, int mode); // of the column-major index
bool shapes_equal(Shape a, Shape b);
const char *extents_text(Context *ctx, Shape shape, const char *separator);

// ---- Tensors
int64_t tensor_size(const Tensor *tensor);            // not of a global one
Expr *tensor_address(Exprs *x, const Tensor *tensor); // global: the SYMBOL NAME.address
// In elements, for a global tensor or a shared one that has its layout.
Expr *tensor_offset(Exprs *x, const Tensor *tensor, Expr *const *index);
Expr *layout_expr(Exprs *x, const Layout *layout, Expr *index); // layout(index), swizzle included; index < size
Expr *swizzle_expr(Exprs *x, const Swizzle *swizzle, Expr *offset);
const char *name_of(const Tensor *tensor); // its name, or a phrase
bool has_tensor(const Tensors *tensors, const Tensor *tensor);

static inline Expr *element_of(Exprs *x, Tensor *tile) {
    return expr_element(x, tile, tile->type);
}

// ---- Views. One that a statement has is never changed, since other statements may have it too.
View *view_whole(Exprs *x, Tensor *tensor);
View *view_copy(Context *ctx, const View *view);
// The view whose element at c is `view`'s at coords(c), for COORDs c of the given extents. It adds `view`'s edges to
// the mask.
View *view_through(Exprs *x, const View *view, int rank, Expr *const *extents, Expr *const *coords);
View *view_at(Exprs *x, const View *view, Shape shape, Expr *const *coords); // the same, but not of a gather
View *view_broadcast(Exprs *x, Tensor *tile, Shape shape);
View *view_slice(Exprs *x, const View *view, int mode, Expr *start, int64_t extent);
View *view_substitute(Exprs *x, const View *view, unsigned uses, Expr *(*replace)(void *, Expr *), void *user);

// An expression in the view's COORDs, with `value` for the one of `mode`.
Expr *view_along(Exprs *x, const View *view, Expr *expr, int mode, Expr *value);

bool view_is_whole(const View *view);
// A shift shows a register tile in its own shape, at a constant offset that is not 0 in every mode.
bool view_is_shift(Exprs *x, const View *view);
int64_t view_shift(Exprs *x, const View *shift, int mode);
bool views_equal(const View *a, const View *b);
int64_t view_size(const View *view);
unsigned view_uses(const View *view); // the kinds of leaf in its expressions
ExprList view_leaves(Exprs *x, const View *view, unsigned uses);
void add_view_leaves(Exprs *x, ExprList *leaves, const View *view, unsigned uses); // those that the list lacks

static inline bool in_registers(const View *view) {
    return view->tensor->space == SPACE_REGISTER;
}

// Whether threads load and store its elements by address.
static inline bool in_memory(const View *view) {
    return space_is_memory(view->tensor->space);
}

// Whether the source fixes a tile's layout, by a pin or a bitcast. A general variant's tiles may also have layouts from
// the start, but only as its aligned twin chose them.
static inline bool has_fixed_layout(const Tensor *tile) {
    return tile->space != SPACE_GLOBAL && (tile->origin ? tile->origin : tile)->layout;
}

#endif
