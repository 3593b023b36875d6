// Places waits, fences and barriers, so that statements take effect in order. Needs the copies planned and shared
// memory placed. It follows the accesses that may be unfinished, and before a statement that conflicts with one it adds
// the least that finishes it. cp.async, wgmma and TMA stores differ only in the channel that is waited on.
#include "ir/passes/pass.h"
#include "ir/plan/access.h"
#include "ir/plan/tma.h"

#include <string.h>

enum { MAX_AGE = 7, MAX_PENDING = 128 };

typedef struct Pending {
    const Stmt *stmt;
    Use use;
    Channel channel;     // CHANNEL_NONE once it is complete
    int age;             // how many groups of that channel came after it, at least
    bool is_async_proxy; // by wgmma or TMA
    bool is_unsynced;    // other threads may not know of it
    bool is_unfenced;    // an ordinary write that the async proxy may not see
    bool is_past;        // of a pipe's stage that has been handed on
    bool is_held;        // and that this wgmma keeps from being released
    const Stmt *loop;    // the outermost loop whose next turn it has reached
} Pending;

typedef struct Pendings {
    Pending *items;
    int count, capacity;
} Pendings;

typedef struct Placer {
    Build *build;
    bool has_async_proxy;
    Pendings *at_head; // by the position of a loop: what may be unfinished as an iteration starts
} Placer;

static bool is_self_ordered(const Tensor *tensor) {
    return tensor->stages && !tensor->pipe;
}

static void add_access(Placer *p, Pendings *list, Pending access) {
    const Tensor *tensor = access.use.tensor;
    if (tensor->space == SPACE_GLOBAL && tensor->role == ROLE_IN) return;
    access.is_unsynced = tensor->space != SPACE_REGISTER;
    access.is_unfenced = p->has_async_proxy && access.is_unsynced && access.use.writes && !access.is_async_proxy;
    PUSH(p->build->ctx, *list, access);
}

static void add_copy_accesses(Placer *p, Pendings *list, const Stmt *stmt, Use use) {
    for (const CopyPlan *plan = plan_of(stmt); plan; plan = plan->otherwise) {
        Pending access = {.stmt = stmt, .use = use, .channel = CHANNEL_NONE, .is_async_proxy = plan->tma};
        if (plan->is_async) access.channel = CHANNEL_COPY;
        if (plan->tma && plan->tma->stores) access.channel = CHANNEL_STORE;
        add_access(p, list, access);
        // Threads write a tensor that TMA could only in a launch where TMA cannot write it at all.
        const TmaPlan *instead = plan_of(stmt)->tma;
        if (instead && use.writes && use.tensor->space == SPACE_GLOBAL && expr_is(instead->interior, 1))
            list->items[list->count - 1].is_unfenced = false;
    }
}

static void add_accesses(Placer *p, Pendings *list, const Stmt *stmt) {
    Uses uses = uses_of(p->build->x, stmt);
    bool claims = stmt->kind == STMT_CLAIM || stmt->kind == STMT_YIELD;
    FOR_EACH (use, uses) {
        if (is_self_ordered(use->tensor) && !claims) continue;
        Pending access = {.stmt = stmt, .use = *use, .channel = CHANNEL_NONE, .is_async_proxy = is_wgmma(stmt)};
        if (is_wgmma(stmt)) access.channel = CHANNEL_MMA;
        if (stmt->kind == STMT_YIELD && target_has(p->build->target, FEATURE_CP_ASYNC)) access.channel = CHANNEL_COPY;
        if (plan_of(stmt) && use->tensor->space != SPACE_REGISTER)
            add_copy_accesses(p, list, stmt, *use);
        else
            add_access(p, list, access);
    }
}

static int64_t end_of(const Tensor *tile) {
    return tile->base + tile->stage_bytes * larger(tile->stages, 1);
}

static bool conflicts(Placer *p, const Pending *old, const Pending *new) {
    const Tensor *a = old->use.tensor, *b = new->use.tensor;
    if (!old->use.writes && !new->use.writes) return false;
    if (a != b)
        return a->space == SPACE_SHARED && b->space == SPACE_SHARED && a->base < end_of(b) && b->base < end_of(a);
    if (a->space == SPACE_REGISTER) // wgmmas of one shape queue on their accumulator
        return !(is_wgmma(new->stmt) && old->use.writes && new->use.writes &&
                 !strcmp(old->stmt->mma.tiled->atom->name, new->stmt->mma.tiled->atom->name));
    if (old->is_past) return false;
    // Updates that give no result can be made in any order.
    if (old->stmt->kind == STMT_ATOMIC && new->stmt->kind == STMT_ATOMIC &&
        old->stmt->atomic.op == new->stmt->atomic.op &&
        old->stmt->atomic.target->type == new->stmt->atomic.target->type && old->stmt->atomic.op != EXPR_SELECT &&
        !old->stmt->atomic.old && !new->stmt->atomic.old)
        return false;
    return !old->use.view || !new->use.view || !views_are_disjoint(p->build, old->use.view, new->use.view, old->loop);
}

static void wait_for(Sync *sync, const Pending *old) {
    if (old->channel == CHANNEL_NONE) return;
    // ptxas does not count groups round a loop, and would serialise every wgmma for want of a full wait.
    int age = old->loop && old->use.tensor->space == SPACE_REGISTER ? 0 : old->age;
    if (!sync->waits[old->channel] || age < sync->pending[old->channel]) sync->pending[old->channel] = age;
    sync->waits[old->channel] = true;
    sync->stores_land |= old->channel == CHANNEL_STORE && old->use.writes;
}

static void fence_for(Sync *sync, const Pending *old) {
    sync->fence = true;
    sync->global_fence |= old->use.tensor->space == SPACE_GLOBAL;
}

// The share of a copy in which each element is touched by just the thread that moves it, or NULL.
static const Share *private_share(const Pending *access) {
    const CopyPlan *first = plan_of(access->stmt);
    const View *view = access->use.view;
    if (!first || !view || in_registers(view) || type_bits(view->type) < 8 || (view_uses(view) & USES_ELEMENT) ||
        access->loop)
        return NULL;
    for (const CopyPlan *plan = first; plan; plan = plan->otherwise)
        if (plan->tma || plan->share != first->share || (plan->load && plan->load->matrices) ||
            (plan->store && plan->store->matrices))
            return NULL;
    return expr_is(share_is_owner(first->share), 1) ? first->share : NULL;
}

// One of the two writes, so their view shows no element twice.
static bool is_same_thread(Placer *p, const Pending *old, const Pending *new) {
    const Share *first = private_share(old), *second = first ? private_share(new) : NULL;
    return second && views_equal(old->use.view, new->use.view) && first->team == second->team &&
           first->value_count == second->value_count && layout_equal(p->build->ctx, first->layout, second->layout);
}

static void order_before(Placer *p, Sync *sync, const Pendings *state, const Pendings *accesses) {
    FOR_EACH (old, *state)
        FOR_EACH (new, *accesses) {
            if (!conflicts(p, old, new)) continue;
            bool fences = old->is_unfenced && new->is_async_proxy;
            wait_for(sync, old);
            if (fences) fence_for(sync, old);
            bool meets = fences || (old->is_unsynced && !is_same_thread(p, old, new));
            sync->barrier |= meets;
            if (!sync->reason && (meets || old->channel != CHANNEL_NONE))
                sync->reason = format(p->build->ctx, "line %d %s %s", span_position(old->stmt->span).line,
                                      old->use.writes ? "writes" : "reads", name_of(old->use.tensor));
        }
}

static void finish_all(Sync *sync, const Pendings *state, const char *reason) {
    FOR_EACH (old, *state) {
        wait_for(sync, old);
        if (old->is_unfenced) fence_for(sync, old);
        sync->barrier |= old->is_unsynced || old->is_unfenced;
        sync->reason = reason;
    }
}

static bool holds(const Pendings *state, const Pipe *pipe) {
    FOR_EACH (old, *state)
        if (old->is_held && old->use.tensor->pipe == pipe) return true;
    return false;
}

static void add_pipe(Placer *p, Pipes *pipes, Pipe *pipe) {
    FOR_EACH (listed, *pipes)
        if (*listed == pipe) return;
    PUSH(p->build->ctx, *pipes, pipe);
}

static void advance(Pendings *state, Channel channel) {
    FOR_EACH (old, *state)
        if (old->channel == channel && old->age < MAX_AGE) old->age++;
}

static void apply(Placer *p, Sync *sync, Pendings *state) {
    Pipes freed = {0};
    int kept = 0;
    if (sync->commit) advance(state, CHANNEL_COPY);
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) p->build->awaits[channel] |= sync->waits[channel];
    FOR_EACH (old, *state) {
        bool lands = old->channel != CHANNEL_STORE || !old->use.writes || sync->stores_land;
        if (old->channel != CHANNEL_NONE && sync->waits[old->channel] && old->age >= sync->pending[old->channel] &&
            lands) {
            if (old->is_held) PUSH(p->build->ctx, freed, old->use.tensor->pipe);
            old->channel = CHANNEL_NONE;
            old->age = 0;
            old->is_held = false;
        }
        if (old->channel == CHANNEL_NONE) {
            if (old->is_unfenced && sync->fence && (sync->global_fence || old->use.tensor->space != SPACE_GLOBAL)) {
                old->is_unfenced = false;
                old->is_unsynced = true;
            }
            old->is_unsynced &= !sync->barrier;
        }
        if (old->channel != CHANNEL_NONE || old->is_unsynced || old->is_unfenced) state->items[kept++] = *old;
    }
    state->count = kept;
    // The last visit sees the most that can be pending, so its answer stands.
    sync->releases.count = 0;
    FOR_EACH (pipe, freed)
        if (!holds(state, *pipe)) add_pipe(p, &sync->releases, *pipe);
}

// Adds an access, or keeps the worse of two of the same. Returns whether that changed anything.
static bool merge_one(Placer *p, Pendings *state, Pending new) {
    FOR_EACH (old, *state) {
        if (old->stmt != new.stmt || old->use.tensor != new.use.tensor || old->use.view != new.use.view ||
            old->channel != new.channel || old->is_async_proxy != new.is_async_proxy || old->is_past != new.is_past ||
            old->is_held != new.is_held || old->loop != new.loop)
            continue;
        bool changes = new.age < old->age || new.is_unsynced > old->is_unsynced || new.is_unfenced > old->is_unfenced;
        old->age = (int)smaller(old->age, new.age);
        old->is_unsynced |= new.is_unsynced;
        old->is_unfenced |= new.is_unfenced;
        return changes;
    }
    PUSH(p->build->ctx, *state, new);
    return true;
}

static bool merge(Placer *p, Pendings *state, const Pendings *more) {
    bool changes = false;
    FOR_EACH (new, *more) changes |= merge_one(p, state, *new);
    return changes;
}

static Pendings copy_of(Placer *p, const Pendings *state) {
    Pendings copy = {0};
    FOR_EACH (old, *state) PUSH(p->build->ctx, copy, *old);
    return copy;
}

static void place_in(Placer *p, const Block *block, Pendings *state);

// Whether each turn of the loop must wait for this access of the turn before.
static bool recurs(Placer *p, Pending old, const Stmt *loop, const Pendings *accesses) {
    bool is_inside = false, is_in_the_way = false;
    old.loop = loop;
    FOR_EACH (new, *accesses) is_inside |= new->stmt == old.stmt;
    FOR_EACH (new, *accesses) is_in_the_way = is_in_the_way || (is_inside && conflicts(p, &old, new));
    return is_in_the_way;
}

// What is pending from before is settled once, outside, and not in every turn. But a TMA store is slow to land: it is
// left to a loop that waits for it anyway, and an earlier turn's is settled before a branch, to spare later branches.
static void order_before_body(Placer *p, Stmt *stmt, const Pendings *state) {
    Pendings candidates = {0}, settled = {0}, accesses = {0};
    FOR_EACH (old, *state)
        if (stmt->kind != STMT_IF || (old->channel == CHANNEL_STORE && old->use.writes && old->loop))
            PUSH(p->build->ctx, candidates, *old);
    if (!candidates.count) return;
    Block inside = statements_within(p->build->x, &stmt->body);
    FOR_EACH (each, inside) add_accesses(p, &accesses, *each);
    FOR_EACH (old, candidates)
        if (stmt->kind != STMT_FOR || old->channel != CHANNEL_STORE || !recurs(p, *old, stmt, &accesses))
            PUSH(p->build->ctx, settled, *old);
    order_before(p, &stmt->before, &settled, &accesses);
}

// ptxas would load the next turn's operand straight into the registers that a wgmma still reads, wherever the wait is.
static void finish_register_operands(Placer *p, Stmt *loop, Pendings *end) {
    Uses uses = {0};
    FOR_EACH (old, *end) {
        if (old->channel != CHANNEL_MMA || old->use.tensor->space != SPACE_REGISTER || old->use.writes) continue;
        if (!uses.count) uses = uses_within(p->build->x, &loop->body);
        if (uses_have(&uses, old->use.tensor, true)) wait_for(&loop->closing, old);
    }
    apply(p, &loop->closing, end);
}

static void place_in_loop(Placer *p, Stmt *loop, Pendings *state) {
    Pendings *head = &p->at_head[loop->position], end = {0};
    merge(p, head, state);
    for (bool changes = true; changes;) {
        end = copy_of(p, head);
        place_in(p, &loop->body, &end);
        finish_register_operands(p, loop, &end);
        // Only for the next turn was the last one an earlier one.
        Pendings earlier = copy_of(p, &end);
        FOR_EACH (old, earlier)
            if ((old->use.view || old->use.tensor->space == SPACE_REGISTER) &&
                (!old->loop || stmt_is_inside(old->loop, loop)))
                old->loop = loop;
        changes = merge(p, head, &earlier);
    }
    if (loop->header.begin->high < loop->header.end->low) state->count = 0;
    merge(p, state, &end);
}

static bool is_in_stage(const Pending *old, const Pipe *pipe) {
    return old->use.tensor->pipe == pipe && !old->is_past;
}

// A pipe of its own has memory of its own. One that `stages` implies may share it with later tiles.
static void hand_on(Pendings *state, const Pipe *pipe, bool forgets) {
    int kept = 0;
    FOR_EACH (old, *state) {
        bool in_stage = is_in_stage(old, pipe);
        old->is_held |= in_stage && old->channel == CHANNEL_MMA;
        old->is_past |= in_stage;
        if (!in_stage || old->is_held || !(forgets || !pipe->is_implied)) state->items[kept++] = *old;
    }
    state->count = kept;
}

static void place_in_stage(Placer *p, Stmt *stmt, Pendings *state) {

    Pipe *pipe = stmt->stage.pipe;
    bool puts = stmt->kind == STMT_PUT;
    FOR_EACH (old, *state) {
        bool is_next_stage = old->use.tensor->pipe == pipe && (puts ? pipe->is_implied : pipe->stages > 1);
        if (old->is_held && !is_next_stage) add_pipe(p, &stmt->stage.release_first, old->use.tensor->pipe);
    }
    // Each warp lets go of a held stage for itself, so each must wait here.
    if (puts && stmt->stage.release_first.count) pipe->plan->one_thread_puts = false;
    place_in(p, &stmt->body, state);
    FOR_EACH (old, *state) {
        bool in_stage = is_in_stage(old, pipe), is_older = old->is_held && old->use.tensor->pipe == pipe;
        if (puts ? in_stage && old->channel != CHANNEL_COPY : is_older || (in_stage && old->channel == CHANNEL_STORE))
            wait_for(&stmt->closing, old);
        // What a role did in global memory goes along with the stage.
        bool goes_along = old->use.tensor->is_handed_over && pipe->plan->putter_hands_over;
        if (goes_along) wait_for(&stmt->closing, old);
        if (goes_along && old->is_unfenced) fence_for(&stmt->closing, old);
        if (!puts && in_stage && !old->is_async_proxy && pipe->plan->has_tma_loads) fence_for(&stmt->closing, old);
        if (puts && in_stage && old->channel == CHANNEL_COPY) stmt->stage.awaits_copies = true;
        if (puts && in_stage && old->is_unfenced && pipe->plan->has_async_reads) {
            if (old->channel == CHANNEL_COPY) pipe->plan->takers_fence = true;
            if (old->channel != CHANNEL_COPY) fence_for(&stmt->closing, old);
        }
    }
    apply(p, &stmt->closing, state);
    stmt->stage.releases_later = false;
    FOR_EACH (old, *state) stmt->stage.releases_later |= !puts && is_in_stage(old, pipe) && old->channel == CHANNEL_MMA;
    hand_on(state, pipe, puts);
}

static void finish_team(Placer *p, Sync *closing, Pendings *state) {
    FOR_EACH (old, *state)
        if (old->channel != CHANNEL_STORE || !old->use.writes) wait_for(closing, old);
    apply(p, closing, state);
}

static void place_at(Placer *p, Stmt *stmt, Pendings *state) {
    Sync *before = &stmt->before;
    Pendings accesses = {0};
    add_accesses(p, &accesses, stmt);
    if (stmt->kind != STMT_YIELD) order_before(p, before, state, &accesses);
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_PUT || stmt->kind == STMT_IF) order_before_body(p, stmt, state);
    // The ring may come round to a held stage before anything else would release it.
    if (stmt->kind == STMT_SKIP || (stmt->kind == STMT_TAKE && stmt->stage.pipe->stages == 1))
        FOR_EACH (old, *state)
            if (old->is_held && old->use.tensor->pipe == stmt->stage.pipe) wait_for(before, old);
    if (stmt->kind == STMT_ROLE) finish_all(before, state, "the roles start");
    if (stmt->kind == STMT_ARRIVE) {
        FOR_EACH (old, *state)
            if (old->use.tensor->space == SPACE_GLOBAL) wait_for(before, old);
        before->barrier = true;
        before->reason = "this block's writes come before its arrival";
    }
    // A bound on the search: a long run of unrelated accesses is cut off by one barrier, before a loop rather than in
    // it.
    if (state->count > (stmt->kind == STMT_FOR ? MAX_PENDING / 2 : MAX_PENDING) &&
        !(plan_of(stmt) && plan_of(stmt)->tma))
        finish_all(before, state, "many accesses are pending");
    apply(p, before, state);

    if (stmt->kind == STMT_FOR) {
        place_in_loop(p, stmt, state);
    } else if (stmt->kind == STMT_PUT || stmt->kind == STMT_TAKE) {
        place_in_stage(p, stmt, state);
    } else if (stmt->kind == STMT_ROLE) {
        Pendings own = {0};
        place_in(p, &stmt->body, &own);
        finish_team(p, &stmt->closing, &own);
    } else if (stmt->kind == STMT_IF) {
        Pendings other = copy_of(p, state);
        place_in(p, &stmt->body, state);
        place_in(p, &stmt->otherwise, &other);
        merge(p, state, &other);
    } else {
        place_in(p, &stmt->body, state);
    }
    if (stmt->kind == STMT_SKIP)
        FOR_EACH (old, *state)
            if (old->is_held) add_pipe(p, &stmt->stage.release_first, old->use.tensor->pipe);
    if (stmt->kind == STMT_CLAIM || stmt->kind == STMT_ARRIVE) return;
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++)
        if (commits_group(stmt, channel)) advance(state, channel);
    FOR_EACH (access, accesses)
        if (access->is_unsynced || access->channel != CHANNEL_NONE) merge_one(p, state, *access);
}

static void place_in(Placer *p, const Block *block, Pendings *state) {
    FOR_EACH (stmt, *block) place_at(p, *stmt, state);
}

void place_barriers(Build *build) {
    Placer p = {build, build->maps.count > 0, NEW_ARRAY(build->ctx, Pendings, build->kernel->statement_count + 1)};
    Block all = statements_within(build->x, &build->kernel->body);
    FOR_EACH (stmt, all) p.has_async_proxy |= is_wgmma(*stmt);
    Pendings state = {0};
    place_in(&p, &build->kernel->body, &state);
    finish_team(&p, &build->closing, &state);
}
