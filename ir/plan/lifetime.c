#include "ir/plan/lifetime.h"

typedef struct Timing {
    Build *build;
    Lifetimes lifetimes;
    int *slot, *declared; // by tensor: its place in `lifetimes` plus one; the time of its declaration
    int now;
} Timing;

static void use_tile(Timing *t, Tensor *tile, const Team *team) {
    if (!t->slot[tile->id]) {
        PUSH(t->build->ctx, t->lifetimes, (Lifetime){tile, t->now, t->now, NULL});
        t->slot[tile->id] = t->lifetimes.count;
    }
    Lifetime *life = &t->lifetimes.items[t->slot[tile->id] - 1];
    life->last = (int)larger(life->last, t->now);
    if (team != t->build->block) life->role = !life->role || life->role == team ? team : t->build->block;
    // Other roles and other blocks use a pipe at times of their own.
    if (tile->pipe && (!tile->pipe->is_implied || cluster_size(t->build->kernel) > 1))
        *life = (Lifetime){tile, 0, INT32_MAX, t->build->block};
}

static void time_block(Timing *t, const Block *block) {
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        int start = t->now = stmt->position;
        if (stmt->kind == STMT_DECLARE) t->declared[stmt->declared->id] = start;
        Uses uses = uses_of(t->build->x, stmt);
        FOR_EACH (use, uses)
            if (use->tensor->space == SPACE_SHARED) use_tile(t, use->tensor, stmt->team);
        time_block(t, &stmt->body);
        time_block(t, &stmt->otherwise);
        if (stmt->kind != STMT_FOR) continue;
        // What a loop uses but does not declare may be needed by its next turn.
        FOR_EACH (life, t->lifetimes) {
            int declared = t->declared[life->tile->id];
            bool is_outer = (declared && declared < start) || life->first < start || life->tile->stages;
            if (life->last < start || !is_outer) continue;
            life->first = (int)smaller(life->first, start);
            life->last = (int)larger(life->last, t->now);
        }
    }
}

Lifetimes shared_lifetimes(Build *build) {
    int count = build->kernel->tensors.count;
    Timing t = {
        .build = build, .slot = NEW_ARRAY(build->ctx, int, count), .declared = NEW_ARRAY(build->ctx, int, count)};
    time_block(&t, &build->kernel->body);
    return t.lifetimes;
}

bool lifetimes_overlap(const Lifetime *a, const Lifetime *b) {
    bool in_different_roles = a->role && b->role && (a->role != b->role || a->role->barrier == 0);
    return in_different_roles || (a->first <= b->last && b->first <= a->last);
}

int64_t shared_stage_bytes(Context *ctx, const Tensor *tile) {
    return quotient_ceiling(
        (tile->layout ? layout_cosize(ctx, tile->layout) : tensor_size(tile)) * type_bits(tile->type), 8);
}
