// What the passes use to read and rewrite the tile IR.
#ifndef TL_IR_PASSES_REWRITE_H
#define TL_IR_PASSES_REWRITE_H

#include "ir/passes/build.h"

// One tensor that a statement reads or writes.
typedef struct Use {
    Tensor *tensor;
    const View *view; // NULL: all of a tile
    bool reads, writes;
} Use;
typedef VEC(Use) Uses;
typedef VEC(Tensor *) Tensors;
typedef VEC(Expr *) ExprList;

Uses uses_of(Build *build, const Stmt *stmt);       // not those of the statements inside it
Uses uses_within(Build *build, const Block *block); // at any depth
bool uses_have(const Uses *uses, const Tensor *tensor, bool only_writes);
Block statements_within(Build *build, const Block *block); // at any depth, in source order
void list_copies(Build *build);                            // of each shared tile

void add_leaves_of(Build *build, ExprList *leaves, Expr *expr, unsigned uses); // those that it lacks
ExprList view_leaves(Build *build, const View *view, unsigned uses);
void add_variables_of(Build *build, ExprList *variables, const Stmt *stmt);
View *view_substitute(Build *build, const View *view, unsigned uses, Expr *(*replace)(void *, Expr *), void *user);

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
const char *name_of(const Tensor *tensor); // its name, or a phrase

View *view_at(Build *build, const View *view, Shape shape, Expr *const *coords); // not of a gather
View *view_broadcast(Build *build, Tensor *tile, Shape shape);
View *view_slice(Build *build, const View *view, int mode, Expr *start, int64_t extent);

Expr *identity_of(Exprs *x, ExprOp op, Type type); // of a reduction

// Replaces each statement by what `rewrite` emits, after doing so inside it.
typedef struct Rewriter {
    Build *build;
    Block *out;
    const Stmt *origin; // new statements take its place in the source and its team
    const char *purpose;
    void *user;
} Rewriter;
void rewrite_kernel(Build *build, void (*rewrite)(Rewriter *, Stmt *), void *user);

void keep(Rewriter *r, Stmt *stmt);
Stmt *make(Rewriter *r, StmtKind kind); // not yet emitted
Stmt *add_stmt(Rewriter *r, StmtKind kind);
Stmt *add_copy(Rewriter *r, const View *source, const View *target);
Stmt *add_map(Rewriter *r, Tensor *tile, Expr *value);
Stmt *add_loop(Rewriter *r, int64_t count);
Stmt *stmt_clone(Build *build, const Stmt *stmt);
// A temporary needs no DECLARE unless it carries a value round a loop.
Tensor *new_tile(Rewriter *r, Space space, Type type, Shape shape, const Layout *layout);
Tensor *add_copy_of(Rewriter *r, const View *source, Space space, const Layout *layout);

static inline View *whole(Rewriter *r, Tensor *tensor) {
    return view_whole(r->build->kernel, tensor);
}
static inline const View *global_side(const Stmt *copy) { // the target, if neither side is global
    return copy->source->tensor->space == SPACE_GLOBAL ? copy->source : copy->target;
}
static inline Expr *element_of(Build *build, Tensor *tile) {
    return expr_element(build->x, tile, tile->type);
}

#endif
