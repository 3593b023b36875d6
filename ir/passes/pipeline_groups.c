// The form of a pipelined loop that cp.async groups order. Each iteration commits one group, and has one wait and one
// barrier:
//
//     for i in 0..n-1 { fill(i); commit; }
//     for k { wait for all groups but n - 2; barrier; fill(k + n - 1); commit; use(k); }
//
// Two refinements keep the tensor cores busy. The copies are spread among the mmas. And the loop is rotated: the wait
// moves down to just before the last mma, where the next iteration's first fragments are loaded, so that this mma hides
// their latency.
#include "ir/passes/pipeline.h"

enum { FRAGMENTS_PER_STEP = 2 }; // one of A and one of B

// Places in the pipeline's `rest`. The `load_count` statements from `first_load` on run one iteration early, just
// before the statement at `wait_at`. If there are none, the loop is not rotated.
typedef struct Rotation {
    int first_load, load_count, wait_at;
} Rotation;

// ---- Finding the rotation

static bool reads_ring(const Pipeline *p, const Stmt *stmt) {
    Uses uses = uses_under(p->build->x, stmt);
    FOR_EACH (ring, p->rings)
        if (uses_have(&uses, *ring, false)) return true;
    return false;
}

// A product's first load from a ring can, if it reads the same part of its stage in every iteration.
static bool can_run_early(const Pipeline *p, const Stmt *stmt) {
    if (stmt->kind != STMT_COPY || !stmt->copy.opens_product) return false;
    const View *source = stmt->copy.source;
    if (!has_tensor(&p->rings, source->tensor)) return false;
    ExprList leaves = view_leaves(p->build->x, source, USES_VAR | USES_ELEMENT);
    ExprList varying = variables_set_under(p->build->x, p->loop);
    FOR_EACH (leaf, leaves)
        if ((*leaf)->op == EXPR_ELEMENT || expr_list_has(&varying, *leaf)) return false;
    return true;
}

static Rotation find_rotation(const Pipeline *p) {
    const Rotation none = {0};
    Stmt **rest = p->rest.items;
    int count = p->rest.count, first_read = 0, last_read = count - 1, loads = 0;
    while (first_read < count && !reads_ring(p, rest[first_read])) first_read++;
    while (last_read > first_read && !reads_ring(p, rest[last_read])) last_read--;
    while (loads < FRAGMENTS_PER_STEP && first_read + loads < count && can_run_early(p, rest[first_read + loads]))
        loads++;

    // The barrier frees this iteration's stage, so it must follow the last read of the rings. It goes before the last
    // of the mmas that come next.
    int wait_at = last_read + 1;
    while (wait_at + 1 < count && rest[wait_at + 1]->kind == STMT_MMA) wait_at++;
    if (!loads || wait_at >= count) return none;

    // The early loads overwrite their fragments, so nothing after them may need the old ones.
    Uses later = uses_within(p->build->x, &(Block){.items = rest + wait_at, .count = count - wait_at});
    for (int i = first_read; i < first_read + loads; i++)
        if (uses_have(&later, rest[i]->copy.target->tensor, false)) return none;
    return (Rotation){first_read, loads, wait_at};
}

static Block early_loads(const Pipeline *p, Rotation rotation) {
    return (Block){.items = p->rest.items + rotation.first_load, .count = rotation.load_count};
}

// ---- Emitting the loop

// Emits one of `parts` shares of the copies, and commits their group after the last. Past the loop's end the copies
// fill with zeros, which costs less than a branch round them.
static void emit_prefetch(Rewriter *r, const Pipeline *p, Iteration iteration, int part, int parts) {
    Context *ctx = p->build->ctx;
    Stmt *ahead = emit_ahead(r, p, iteration);
    ahead->lookahead.end = p->loop->header.end;
    add_duplicates(ctx, &ahead->body, &p->support);
    FOR_EACH (copy, p->copies) {
        Stmt *piece = stmt_duplicate(ctx, *copy);
        piece->copy.prefetches = true;
        piece->copy.part = part;
        piece->copy.parts = parts;
        PUSH(ctx, ahead->body, piece);
    }
    if (part == parts - 1) add_stmt(r, STMT_SYNC)->before.commit = true;
}

// Of the n - 1 groups in flight, the oldest fills the stage that is read next.
static void emit_wait(Rewriter *r, const Pipeline *p) {
    Sync *sync = &add_stmt(r, STMT_SYNC)->before;
    *sync = (Sync){.barrier = true, .reason = "the next stage has arrived, and the last one is free"};
    sync->waits[CHANNEL_COPY] = true;
    sync->pending[CHANNEL_COPY] = p->loop->header.stages - 2;
}

static void emit_early_loads(Rewriter *r, const Pipeline *p, Rotation rotation, Iteration iteration) {
    Block loads = early_loads(p, rotation);
    add_duplicates(p->build->ctx, &emit_ahead(r, p, iteration)->body, &loads);
}

// The number of mmas among which the copies are spread, or 0 if they are issued all at once. Each part would repeat
// the support, and the general variant, whose copies may be loops, is kept small.
static int count_parts(const Pipeline *p, Rotation rotation) {
    if (p->support.count || p->build->is_general) return 0;
    int end = rotation.load_count ? rotation.wait_at : p->rest.count, mmas = 0;
    for (int i = 0; i < end; i++) mmas += p->rest.items[i]->kind == STMT_MMA;
    return mmas;
}

static void emit_body(Rewriter *r, const Pipeline *p, Rotation rotation) {
    Iteration prefetched = iterations_later(p, p->loop->header.stages - 1);
    bool is_rotated = rotation.load_count > 0;
    int parts = count_parts(p, rotation), part = 0;
    if (!is_rotated) emit_wait(r, p);
    if (parts == 0) emit_prefetch(r, p, prefetched, 0, 1);
    for (int i = 0; i < p->rest.count; i++) {
        Stmt *stmt = p->rest.items[i];
        if (is_rotated && i == rotation.wait_at) {
            emit_wait(r, p);
            emit_early_loads(r, p, rotation, iterations_later(p, 1));
        }
        if (stmt->kind == STMT_MMA && part < parts) emit_prefetch(r, p, prefetched, part++, parts);
        bool ran_early = i >= rotation.first_load && i < rotation.first_load + rotation.load_count;
        if (!ran_early) keep(r, stmt);
    }
}

void pipeline_with_groups(Rewriter *r, const Pipeline *p) {
    Stmt *loop = p->loop;
    int stages = loop->header.stages;
    loop->header.stage = expr_index_var(r->x, 0, stages - 1, 1, 0);
    FOR_EACH (ring, p->rings) {
        (*ring)->stage = loop->header.stage;
        add_stmt(r, STMT_CLAIM)->ring = *ring;
    }
    Stmt *prologue = add_loop(r, stages - 1);
    Rewriter in_prologue = emitting_into(r, &prologue->body);
    emit_prefetch(&in_prologue, p, iteration_number(p, prologue->header.var), 0, 1);

    // A rotated loop carries fragments from one iteration to the next, and needs the first ones before it starts.
    Rotation rotation = find_rotation(p);
    if (rotation.load_count) {
        Block loads = early_loads(p, rotation);
        FOR_EACH (load, loads) add_declaration(r, (*load)->copy.target->tensor);
        emit_wait(r, p);
        emit_early_loads(r, p, rotation, iteration_number(p, expr_int(r->x, 0)));
    }

    loop->body = (Block){0};
    Rewriter in_loop = emitting_into(r, &loop->body);
    emit_body(&in_loop, p, rotation);
    keep(r, loop);
    FOR_EACH (ring, p->rings) add_stmt(r, STMT_YIELD)->ring = *ring;
}
