// Turns `stages(n)` into a ring. The copies from global memory that first fill the loop's own shared tiles run n - 1
// turns ahead, with whatever they depend on. A loop that feeds wgmma or pins TMA gets a pipe. Any other gets cp.async
// groups and one barrier a turn, with its copies spread among its mmas and the next turn's first fragments loaded
// before this turn's last mma.
#include "ir/passes/pass.h"
#include "ir/plan/address.h"
#include "ir/plan/tma.h"
#include "ir/tile/slice.h"

typedef struct Pipeline {
    Build *build;
    Stmt *loop;
    Tensors rings;
    Block copies;  // that run ahead
    Block support; // the statements that compute their indices
    Block rest;    // the body, without the copies and the rings' declarations
} Pipeline;

static bool is_prefetch_into(const Stmt *stmt, const Tensor *tile) {
    return stmt->kind == STMT_COPY && stmt->copy.target->tensor == tile &&
           stmt->copy.source->tensor->space == SPACE_GLOBAL;
}

// Only copies from global memory write it, each its own part, and they come before every read.
static bool can_be_ring(const Pipeline *p, const Tensor *tile, const Uses *by_statement) {
    bool is_filled = false, is_read = false;
    for (int i = 0; i < p->loop->body.count; i++) {
        bool fills = is_prefetch_into(p->loop->body.items[i], tile);
        if (fills ? is_read : uses_have(&by_statement[i], tile, true)) return false;
        for (int j = 0; j < i && fills; j++) {
            const Stmt *earlier = p->loop->body.items[j];
            if (is_prefetch_into(earlier, tile) &&
                !views_are_disjoint(p->build, earlier->copy.target, p->loop->body.items[i]->copy.target, NULL))
                return false;
        }
        is_filled |= fills;
        is_read |= !fills && uses_have(&by_statement[i], tile, false);
    }
    return is_filled;
}

static _Noreturn void refuse(const Pipeline *p, const Stmt *copy, const char *what, Span where) {
    Context *ctx = p->build->ctx;
    report(ctx, copy->span, "stages(%d) would run this copy ahead, but it depends on %s", p->loop->header.stages, what);
    if (where.source) note(ctx, where, "the loop writes it here");
    note(ctx, p->loop->span, "remove stages, or compute that from the loop's index alone");
    unwind(ctx);
}

static bool is_declared_in(const Block *block, const Tensor *tile) {
    FOR_EACH (stmt, *block)
        if ((*stmt)->kind == STMT_DECLARE && (*stmt)->declared == tile) return true;
    return false;
}

// Whether a statement lets another role or block hand over what it wrote.
static bool meets_others(Exprs *x, Stmt *stmt) {
    Block inside = statements_under(x, stmt);
    FOR_EACH (each, inside)
        if (pipe_of(*each) || (*each)->kind == STMT_ARRIVE) return true;
    return false;
}

// A statement that runs ahead of the loop must not read anything that the iterations in between may change.
static void check_reads(const Pipeline *p, const Stmt *copy, const Uses *reads, const Uses *by_statement) {
    Context *ctx = p->build->ctx;
    const Block *body = &p->loop->body;
    for (int i = 0; i < body->count; i++)
        FOR_EACH (use, *reads) {
            const Tensor *tensor = use->tensor;
            if (!use->reads) continue;
            if (tensor->space == SPACE_GLOBAL && tensor->role != ROLE_IN && meets_others(p->build->x, body->items[i]))
                refuse(p, copy,
                       format(ctx, "%s, which another role or block may hand over in the loop", name_of(tensor)),
                       (Span){0});
            bool starts_afresh = tensor->space == SPACE_REGISTER && is_declared_in(body, tensor);
            if (!starts_afresh && uses_have(&by_statement[i], tensor, true))
                refuse(p, copy, format(ctx, "%s, which the loop writes", name_of(tensor)), body->items[i]->span);
        }
}

// Running it a second time, for another iteration, has no effect beyond the registers that it writes.
static bool only_computes(const Stmt *stmt) {
    return stmt->kind == STMT_MAP || stmt->kind == STMT_COPY || stmt->kind == STMT_EXTRACT ||
           stmt->kind == STMT_REDUCE || stmt->kind == STMT_SCAN;
}

// Adds to `support` what the copy at this place in the body depends on. Refuses if any of that cannot run ahead.
static void find_support(const Pipeline *p, int at, const Uses *by_statement, Slice *support) {
    const Block *body = &p->loop->body;
    const Stmt *copy = body->items[at];
    check_reads(p, copy, &by_statement[at], by_statement);
    slice_add_inputs(support, copy);
    for (int i = at - 1; i >= 0; i--) {
        const Stmt *stmt = body->items[i];
        if (!slice_has(support, stmt)) continue;
        if (!only_computes(stmt))
            refuse(p, copy, "a value that only this iteration of the loop can compute", stmt->span);
        check_reads(p, copy, &by_statement[i], by_statement);
    }
}

static void divide_body(Pipeline *p) {
    Context *ctx = p->build->ctx;
    const Block *body = &p->loop->body;
    Uses *by_statement = NEW_ARRAY(ctx, Uses, body->count);
    link_body(p->build->kernel, p->loop);
    Slice *support = slice_new(p->build->kernel, p->loop);
    for (int i = 0; i < body->count; i++) by_statement[i] = uses_under(p->build->x, body->items[i]);
    for (int i = 0; i < body->count; i++) {
        Stmt *stmt = body->items[i];
        if (stmt->kind == STMT_DECLARE && stmt->declared->space == SPACE_SHARED &&
            can_be_ring(p, stmt->declared, by_statement)) {
            PUSH(ctx, p->rings, stmt->declared);
        } else if (stmt->kind == STMT_COPY && has_tensor(&p->rings, stmt->copy.target->tensor)) {
            PUSH(ctx, p->copies, stmt);
            find_support(p, i, by_statement, support);
        } else {
            PUSH(ctx, p->rest, stmt);
        }
    }
    for (int i = 0; i < body->count; i++)
        if (slice_has(support, body->items[i])) PUSH(ctx, p->support, body->items[i]);
}

// A turn of the loop: the value of its variable, and the stage of its rings.
typedef struct Turn {
    Expr *value, *stage;
} Turn;

static Turn turn_number(const Pipeline *p, Expr *number) {
    Exprs *x = p->build->x;
    return (Turn){expr_add(x, p->loop->header.begin, expr_binary(x, EXPR_MUL, p->loop->header.step, number)), number};
}

static Turn turns_later(const Pipeline *p, int turns) {
    Exprs *x = p->build->x;
    Expr *stage = p->loop->header.stage;
    return (Turn){expr_add_scaled(x, p->loop->header.var, p->loop->header.step, turns),
                  stage ? expr_wrap(x, expr_offset(x, stage, turns), p->loop->header.stages) : NULL};
}

static Stmt *emit_ahead(Rewriter *r, const Pipeline *p, Turn turn) {
    Stmt *ahead = add_stmt(r, STMT_AHEAD);
    ahead->lookahead = (Lookahead){
        .var = p->loop->header.var, .value = turn.value, .stage = p->loop->header.stage, .stage_value = turn.stage};
    return ahead;
}

static void add_clones(Build *build, Block *out, const Block *block) {
    FOR_EACH (stmt, *block) PUSH(build->ctx, *out, stmt_duplicate(build->ctx, *stmt));
}

// ---- With a pipe

static void emit_put(Rewriter *r, const Pipeline *p, Pipe *pipe, Turn turn) {
    Rewriter inner = *r;
    Stmt *guard = add_if(r, expr_binary(p->build->x, EXPR_LT, turn.value, p->loop->header.end));
    inner.out = &guard->body;
    inner.out = &emit_ahead(&inner, p, turn)->body;
    add_clones(p->build, inner.out, &p->support);
    Stmt *put = add_stage_use(&inner, STMT_PUT, pipe);
    add_clones(p->build, &put->body, &p->copies);
}

static void pipeline_with_pipe(Rewriter *r, const Pipeline *p) {
    Build *build = p->build;
    Stmt *loop = p->loop;
    Pipe *pipe = pipe_new(build->kernel, "stages", loop->span, loop->header.stages);
    pipe->is_implied = true;
    FOR_EACH (ring, p->rings) add_field(build->kernel, pipe, *ring);
    Rewriter inner = *r;
    Stmt *prologue = add_loop(r, loop->header.stages - 1);
    inner.out = &prologue->body;
    emit_put(&inner, p, pipe, turn_number(p, prologue->header.var));
    loop->body = (Block){0};
    inner.out = &loop->body;
    Stmt *take = add_stage_use(&inner, STMT_TAKE, pipe);
    take->body = p->rest;
    emit_put(&inner, p, pipe, turns_later(p, loop->header.stages - 1));
    keep(r, loop);
}

// ---- With cp.async groups

// Past the loop's end the copies fill with zeros, which costs less than a branch round them.
static void emit_prefetch(Rewriter *r, const Pipeline *p, Turn turn, int part, int parts) {
    Stmt *ahead = emit_ahead(r, p, turn);
    ahead->lookahead.end = p->loop->header.end;
    add_clones(p->build, &ahead->body, &p->support);
    FOR_EACH (copy, p->copies) {
        Stmt *piece = stmt_duplicate(p->build->ctx, *copy);
        piece->copy.prefetches = true;
        piece->copy.part = part;
        piece->copy.parts = parts;
        PUSH(p->build->ctx, ahead->body, piece);
    }
    if (part == parts - 1) add_stmt(r, STMT_SYNC)->before.commit = true;
}

static void emit_wait(Rewriter *r, const Pipeline *p) {
    Sync *sync = &add_stmt(r, STMT_SYNC)->before;
    *sync = (Sync){.barrier = true, .reason = "the next stage has arrived, and the last one is free"};
    sync->waits[CHANNEL_COPY] = true;
    sync->pending[CHANNEL_COPY] = p->loop->header.stages - 2;
}

static bool reads_ring(const Pipeline *p, int at) {
    Uses uses = uses_under(p->build->x, p->rest.items[at]);
    FOR_EACH (ring, p->rings)
        if (uses_have(&uses, *ring, false)) return true;
    return false;
}

static bool can_run_a_turn_early(const Pipeline *p, const Stmt *load) {
    if (load->kind != STMT_COPY || !load->copy.opens_product || !has_tensor(&p->rings, load->copy.source->tensor))
        return false;
    ExprList leaves = view_leaves(p->build->x, load->copy.source, USES_VAR | USES_ELEMENT);
    ExprList varying = variables_set_under(p->build->x, p->loop);
    FOR_EACH (leaf, leaves)
        if ((*leaf)->op == EXPR_ELEMENT || expr_list_has(&varying, *leaf)) return false;
    return true;
}

// Finds the first loads of fragments, and returns where the next turn's can go: past the last read of the rings and
// the last use of these fragments, and before the mma that ends that run. Returns -1 if there is no such place.
static int find_rotation(const Pipeline *p, bool *is_early) {
    int first = 0, last = p->rest.count - 1, early = 0;
    while (first <= last && !reads_ring(p, first)) first++;
    while (last > first && !reads_ring(p, last)) last--;
    while (early < 2 && first + early < p->rest.count && can_run_a_turn_early(p, p->rest.items[first + early])) early++;
    int at = last + 1;
    while (at + 1 < p->rest.count && p->rest.items[at + 1]->kind == STMT_MMA) at++;
    if (!early || at >= p->rest.count) return -1;
    Uses later = uses_within(p->build->x, &(Block){p->rest.items + at, p->rest.count - at, 0});
    for (int i = first; i < first + early; i++)
        if (uses_have(&later, p->rest.items[i]->copy.target->tensor, false)) return -1;
    for (int i = first; i < first + early; i++) is_early[i] = true;
    return at;
}

static void emit_early_loads(Rewriter *r, const Pipeline *p, const bool *is_early, Turn turn) {
    Stmt *ahead = emit_ahead(r, p, turn);
    for (int i = 0; i < p->rest.count; i++)
        if (is_early[i]) PUSH(p->build->ctx, ahead->body, stmt_duplicate(p->build->ctx, p->rest.items[i]));
}

static void emit_turn(Rewriter *r, const Pipeline *p, const bool *is_early, int rotation) {
    Build *build = p->build;
    Turn ahead = turns_later(p, p->loop->header.stages - 1);
    int parts = 0, part = 0;
    for (int i = 0; i < (rotation < 0 ? p->rest.count : rotation) && !p->support.count && !build->is_general; i++)
        parts += p->rest.items[i]->kind == STMT_MMA;
    if (rotation < 0) emit_wait(r, p);
    if (parts == 0) emit_prefetch(r, p, ahead, 0, 1);
    for (int i = 0; i < p->rest.count; i++) {
        if (i == rotation) {
            emit_wait(r, p);
            emit_early_loads(r, p, is_early, turns_later(p, 1));
        }
        if (p->rest.items[i]->kind == STMT_MMA && part < parts) emit_prefetch(r, p, ahead, part++, parts);
        if (!is_early[i]) keep(r, p->rest.items[i]);
    }
}

static void pipeline_with_groups(Rewriter *r, const Pipeline *p) {
    Build *build = p->build;
    Exprs *x = build->x;
    Stmt *loop = p->loop;
    loop->header.stage = expr_index_var(x, 0, loop->header.stages - 1, 1, 0);
    FOR_EACH (ring, p->rings) {
        (*ring)->stage = loop->header.stage;
        add_stmt(r, STMT_CLAIM)->ring = *ring;
    }
    Rewriter inner = *r;
    Stmt *prologue = add_loop(r, loop->header.stages - 1);
    inner.out = &prologue->body;
    emit_prefetch(&inner, p, turn_number(p, prologue->header.var), 0, 1);

    bool *is_early = NEW_ARRAY(build->ctx, bool, p->rest.count);
    int rotation = find_rotation(p, is_early);
    if (rotation >= 0) {
        for (int i = 0; i < p->rest.count; i++)
            if (is_early[i]) add_declaration(r, p->rest.items[i]->copy.target->tensor);
        emit_wait(r, p);
        emit_early_loads(r, p, is_early, turn_number(p, expr_int(x, 0)));
    }
    loop->body = (Block){0};
    inner.out = &loop->body;
    emit_turn(&inner, p, is_early, rotation);
    keep(r, loop);
    FOR_EACH (ring, p->rings) add_stmt(r, STMT_YIELD)->ring = *ring;
}

static bool wants_pipe(const Pipeline *p) {
    FOR_EACH (copy, p->copies)
        if (tma_intent(p->build, *copy) == TMA_PINNED) return true;
    Block inside = statements_within(p->build->x, &p->rest);
    FOR_EACH (stmt, inside)
        if (is_wgmma(*stmt) && (has_tensor(&p->rings, (*stmt)->mma.inputs[OPERAND_A]->tensor) ||
                                has_tensor(&p->rings, (*stmt)->mma.inputs[OPERAND_B]->tensor)))
            return true;
    return false;
}

static void pipeline_loop(Rewriter *r, Stmt *loop) {
    if (loop->kind != STMT_FOR || loop->header.stages <= 1) {
        keep(r, loop);
        return;
    }
    Pipeline p = {.build = r->build, .loop = loop};
    divide_body(&p);
    if (!p.rings.count) {
        report(r->build->ctx, loop->span, "stages(%d) has nothing to run ahead in this loop", loop->header.stages);
        note(r->build->ctx, (Span){0},
             "it needs a shared tile, declared in the loop, that only copies from global memory write, each its own "
             "part, outside any if and before any read");
        unwind(r->build->ctx);
    }
    // A copy that is not asynchronous has landed before the next one starts, so more stages would only take memory.
    if (!target_has(r->build->target, FEATURE_CP_ASYNC)) loop->header.stages = 2;
    (wants_pipe(&p) ? pipeline_with_pipe : pipeline_with_groups)(r, &p);
    FOR_EACH (ring, p.rings) (*ring)->stages = loop->header.stages;
}

void pipeline_loops(Build *build) {
    rewrite_kernel(build, pipeline_loop, NULL);
    FOR_EACH (pipe, build->kernel->pipes)
        FOR_EACH (field, (*pipe)->fields) (*field)->stages = (*pipe)->stages;
}
