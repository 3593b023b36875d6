// What the files of the `pipeline` pass share.
#ifndef TL_IR_PASSES_PIPELINE_H
#define TL_IR_PASSES_PIPELINE_H

#include "ir/passes/pass.h"

// A loop with stages, whose body is divided into what runs ahead and what stays in its own iteration.
typedef struct Pipeline {
    Build *build;
    Stmt *loop;
    Tensors rings; // the shared tiles that get one buffer for each stage
    Block copies;  // those that fill the rings, and run ahead
    Block support; // the statements that compute their indices, which run both ahead and in `rest`
    Block rest;    // the body, without the copies and the rings' declarations
} Pipeline;

// An iteration of the loop: the value of its index, and the stage of its rings.
typedef struct Iteration {
    Expr *value, *stage;
} Iteration;

Iteration iteration_number(const Pipeline *p, Expr *number); // counted from 0, and less than the number of stages
Iteration iterations_later(const Pipeline *p, int count);    // than the current one

// Emits an AHEAD for that iteration, and returns it so that the caller can fill its body.
Stmt *emit_ahead(Rewriter *r, const Pipeline *p, Iteration iteration);
void add_duplicates(Context *ctx, Block *out, const Block *block);

// The two forms. Each emits the loop, with what must run before and after it.
void pipeline_with_pipe(Rewriter *r, const Pipeline *p);
void pipeline_with_groups(Rewriter *r, const Pipeline *p);

#endif
