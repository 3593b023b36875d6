// Deep copies of kernels and of statements, so that a rewrite can be tried and thrown away.
#ifndef TL_IR_TILE_CLONE_H
#define TL_IR_TILE_CLONE_H

#include "ir/tile/kernel.h"

// The copy shares nothing that a pass may change. It has tensors, pipes and expressions of its own, and each tensor
// knows its `origin`. What the passes have planned is not copied, so the kernel must not have been prepared yet.
Kernel *clone_kernel(const Kernel *source);

// Copies statements within one kernel. A tile that they declare and a variable that they set are new in the copy, and
// what is copied later with the same cloner refers to the new ones. All else is kept, unless it has been replaced.
typedef struct Cloner Cloner;

Cloner *cloner_new(Kernel *kernel);
void replace_variable(Cloner *cloner, Expr *var, Expr *value); // by a value within its range
// A tile that is replaced by itself is kept, even where it is declared.
void replace_tensor(Cloner *cloner, const Tensor *tensor, Tensor *replacement);
void vary_across_cluster(Cloner *cloner, Expr *var); // its copy will have USES_CLUSTER_RANK

Expr *clone_expr(Cloner *cloner, Expr *expr);
const View *clone_view(Cloner *cloner, const View *view);
Stmt *clone_head(Cloner *cloner, const Stmt *stmt); // without the statements inside it
Stmt *clone_stmt(Cloner *cloner, const Stmt *stmt);
void clone_block(Cloner *cloner, const Block *block, Block *out); // appends

#endif
