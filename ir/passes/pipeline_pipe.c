// The form of a pipelined loop that a pipe orders. The rings become its fields, and the same threads put and take:
//
//     for i in 0..n-1 { put { fill(i); } }
//     for k { take { use(k); }  put { fill(k + n - 1); } }
#include "ir/passes/pipeline.h"

// Nothing would take a stage for an iteration past the loop's end, so such a put is left out.
static void emit_put(Rewriter *r, const Pipeline *p, Pipe *pipe, Iteration iteration) {
    Context *ctx = p->build->ctx;
    Stmt *if_in_range = add_if(r, expr_binary(r->x, EXPR_LT, iteration.value, p->loop->header.end));
    Rewriter in_branch = emitting_into(r, &if_in_range->body);
    Stmt *ahead = emit_ahead(&in_branch, p, iteration);
    add_duplicates(ctx, &ahead->body, &p->support);
    Rewriter in_ahead = emitting_into(r, &ahead->body);
    Stmt *put = add_stage_use(&in_ahead, STMT_PUT, pipe);
    add_duplicates(ctx, &put->body, &p->copies);
}

void pipeline_with_pipe(Rewriter *r, const Pipeline *p) {
    Stmt *loop = p->loop;
    int stages = loop->header.stages;
    Pipe *pipe = pipe_new(r->kernel, "stages", loop->span, stages);
    pipe->is_implied = true;
    FOR_EACH (ring, p->rings) add_field(r->kernel, pipe, *ring);

    Stmt *prologue = add_loop(r, stages - 1);
    Rewriter in_prologue = emitting_into(r, &prologue->body);
    emit_put(&in_prologue, p, pipe, iteration_number(p, prologue->header.var));

    loop->body = (Block){0};
    Rewriter in_loop = emitting_into(r, &loop->body);
    add_stage_use(&in_loop, STMT_TAKE, pipe)->body = p->rest;
    emit_put(&in_loop, p, pipe, iterations_later(p, stages - 1));
    keep(r, loop);
}
