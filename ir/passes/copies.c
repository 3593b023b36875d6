// Chooses the instructions of every copy that touches memory. Needs every layout. A copy gets a chain of plans: TMA
// where it can, then threads on aligned operands, and in the general entry threads on any operands. The aligned entry
// gathers what its plans rely on into its launch condition.
#include "ir/passes/pass.h"
#include "ir/plan/access.h"
#include "ir/plan/spread.h"
#include "ir/plan/tma.h"

enum { MAX_UNPINNED_BOXES = 32, MAX_MAPS = 12, LEAST_REALIGNED_ELEMENTS = 8192 };

typedef struct Planning {
    Build *build;
    bool *is_read, *is_written;  // by tensor
    bool *varies_across_cluster; // by pipe: whether blocks may differ in what they put or take
} Planning;

// Where a statement stands.
typedef struct Place {
    const Stmt *put; // if no loop lies between them
} Place;

static void survey_pipes(Planning *p, const Block *block, bool varies) {
    FOR_EACH (each, *block) {
        const Stmt *stmt = *each;
        bool inside = varies;
        if (stmt->kind != STMT_COPY) {
            ExprList controls = variables_read_by(p->build->x, stmt);
            FOR_EACH (var, controls) inside |= (*var)->uses & USES_CLUSTER_RANK;
        }
        const Pipe *pipe = stmt->kind == STMT_COPY     ? stmt->copy.target->tensor->pipe
                           : stmt->kind == STMT_ATOMIC ? stmt->atomic.target->tensor->pipe
                                                       : pipe_of(stmt);
        if (pipe) p->varies_across_cluster[pipe->id] |= inside;
        survey_pipes(p, &stmt->body, inside);
        survey_pipes(p, &stmt->otherwise, inside);
    }
}

static void survey(Planning *p) {
    Build *build = p->build;
    Block all = statements_within(build->x, &build->kernel->body);
    FOR_EACH (stmt, all) {
        Uses uses = uses_of(build->x, *stmt);
        FOR_EACH (use, uses) {
            p->is_read[use->tensor->id] |= use->reads;
            p->is_written[use->tensor->id] |= use->writes;
            if (is_wgmma(*stmt) && use->tensor->pipe) use->tensor->pipe->plan->has_async_reads = true;
        }
    }
    survey_pipes(p, &build->kernel->body, false);
}

// TMA completes only when the stage is taken, so nothing else in the put may touch what it writes.
static bool is_alone_in_put(Build *build, const Stmt *stmt, const Stmt *put) {
    Uses uses = uses_within(build->x, &put->body);
    int overlaps = 0;
    FOR_EACH (use, uses)
        overlaps += use->tensor == stmt->copy.target->tensor &&
                    !(use->view && views_are_disjoint(build, use->view, stmt->copy.target, NULL));
    return overlaps == 1;
}

static bool fills_stage(const Stmt *stmt, Place place) {
    return place.put && stmt->copy.target->tensor->pipe == place.put->stage.pipe;
}

// Each entry's maps are parameters, beside an address, extents and strides for each tensor.
static int64_t room_for_maps(const Kernel *kernel) {
    enum { PARAMETER_BYTES = 4096, MAP_BYTES = 128, ENTRIES = 2 };
    int64_t left = PARAMETER_BYTES - MAP_BYTES;
    FOR_EACH (parameter, kernel->parameters) left -= 8 * (1 + (parameter->tensor ? 2 * parameter->tensor->rank : 0));
    return smaller(left / (ENTRIES * MAP_BYTES), MAX_MAPS);
}

static const char *tma_obstacle(const Planning *p, const Stmt *stmt, Place place) {
    const Tensor *source = stmt->copy.source->tensor, *target = stmt->copy.target->tensor;
    if (p->build->maps.count >= room_for_maps(p->build->kernel)) return "the kernel has no room for another tensor map";
    if (source->space == SPACE_GLOBAL && p->is_written[source->id]) return "the kernel also writes this tensor";
    if (target->space == SPACE_GLOBAL && p->is_read[target->id]) return "the kernel also reads this tensor";
    if (target->space == SPACE_GLOBAL && source->stages && !source->pipe)
        return "its source is a ring of cp.async stages";
    if (fills_stage(stmt, place) && !is_alone_in_put(p->build, stmt, place.put))
        return "the put uses these elements again";
    return NULL;
}

static CopyPlan *plan_by_tma(Planning *p, Stmt *stmt, Place place) {
    Build *build = p->build;
    bool is_pinned = stmt->copy.pinned_atom && stmt->copy.pinned_atom->kind == COPY_TMA;
    bool stores = stmt->copy.source->tensor->space == SPACE_SHARED && stmt->copy.target->tensor->space == SPACE_GLOBAL;
    bool loads = stmt->copy.source->tensor->space == SPACE_GLOBAL && fills_stage(stmt, place);
    if (!is_pinned && (!target_has(build->target, FEATURE_TMA) || stmt->copy.pinned_atom || stmt->copy.pinned_layout ||
                       !(stores || loads)))
        return NULL;
    const char *why = tma_obstacle(p, stmt, place);
    // On sm_120 a multicast is a call into the driver.
    bool may_multicast =
        loads && target_has(build->target, FEATURE_MULTICAST) && !p->varies_across_cluster[place.put->stage.pipe->id];
    TmaPlan *tma = why ? NULL : plan_tma(build, stmt, may_multicast, &why);
    if (is_pinned && !tma && !build->is_general)
        fail_at(build->ctx, stmt->pin_span, "tma cannot do this copy: %s", why);
    if (tma && !is_pinned && tma_box_count(tma) > MAX_UNPINNED_BOXES) why = "it would take too many boxes";
    stmt->copy.why_not_tma = why;
    if (!tma || why) return NULL;
    CopyPlan *plan = NEW(build->ctx, CopyPlan);
    plan->tma = tma;
    return plan;
}

// Neighbouring lanes take neighbouring elements, which needs no alignment and still coalesces.
static const CopyPlan *plan_for_any_operands(Build *build, const Stmt *stmt, const Share *share) {
    if (!in_registers(stmt->copy.source) && !in_registers(stmt->copy.target) &&
        !(view_uses(stmt->copy.source) & USES_ELEMENT) && !(view_uses(stmt->copy.target) & USES_ELEMENT)) {
        Vectorization vectors = {view_contiguous_mode(build, global_side(stmt)),
                                 larger(8 / type_bits(stmt->copy.source->type), 1)};
        const Team *team = stmt->team;
        share = share_new(build, team, spread_evenly(build->ctx, share->shape, team->threads, vectors, NO_VECTORS),
                          share->shape);
    }
    return plan_thread_copy(build, stmt, share, NULL, UNALIGNED);
}

static Expr *rely_on(Build *build, const Tensor *tensor, Expr *condition) {
    bool is_known = false;
    FOR_EACH (known, build->relied_on) is_known |= *known == tensor;
    if (!is_known) PUSH(build->ctx, build->relied_on, tensor);
    if (build->is_general) return condition;
    build->when = expr_and(build->x, build->when, condition);
    return expr_bool(build->x, true);
}

static Expr *rely_on_alignment(Build *build, const CopyPlan *plan) {
    Expr *condition = expr_bool(build->x, true);
    for (int side = 0; side < 2; side++) {
        const Access *access = side ? plan->store : plan->load;
        const Tensor *tensor = access ? access->at.view->tensor : NULL;
        if (tensor && access->relies)
            condition = expr_and(build->x, condition,
                                 rely_on(build, tensor, addressing_condition(build, access->at.view, access->relies)));
    }
    return condition;
}

static const CopyPlan *chain(Build *build, const CopyPlan *first, Expr *when, const CopyPlan *otherwise) {
    CopyPlan *plan = NEW(build->ctx, CopyPlan);
    *plan = *first;
    plan->when = when;
    plan->otherwise = otherwise;
    return plan;
}

// If the aligned entry relies on one tensor alone, the general entry knows which is odd.
static bool is_known_odd(const Build *build) {
    return build->is_general && build->aligned_twin->relied_on.count == 1;
}

// A cp.async can read less than it writes, so it needs only the starts of rows to be aligned. NULL if that is narrower.
static const CopyPlan *plan_for_any_length(Build *build, const Stmt *stmt, const CopyPlan *aligned) {
    Stmt padded = *stmt;
    Expr *left = NULL;
    padded.copy.source = aligned->is_async && aligned->load->relies == ALIGNED_ROWS
                             ? view_with_padded_rows(build, stmt->copy.source, &left)
                             : NULL;
    if (!padded.copy.source) return NULL;
    CopyPlan *plan = plan_thread_copy(build, &padded, aligned->share, aligned->pin, ALIGNED_PITCHES);
    plan->row_left = assuming_aligned(build, stmt->copy.source->tensor, ALIGNED_PITCHES, left);
    return plan->is_async && access_bits(plan->load) == access_bits(aligned->load) ? plan : NULL;
}

// Narrow loads starve a product so badly that an aligned copy of all but the smallest operand pays.
static void offer_realignment(Build *build, const Stmt *stmt) {
    Exprs *x = build->x;
    Tensor *tensor = stmt->copy.source->tensor;
    if (!build->is_general || !build->has_products || !tensor->has_free_pitch || tensor->role != ROLE_IN ||
        tensor->rank != 2 || type_bits(tensor->type) < 8)
        return;
    Expr *elements = expr_binary(x, EXPR_MUL, tensor->extents[0], tensor->extents[1]);
    Expr *pays = expr_binary(x, EXPR_LE, expr_int(x, LEAST_REALIGNED_ELEMENTS), elements);
    Expr *when = expr_and(x, pays, expr_unary(x, EXPR_NOT, aligned_condition(build, tensor, ALIGNED_PITCHES)));
    if (!expr_is(when, false)) tensor->realign_when = when;
}

static const CopyPlan *plan_by_threads(Build *build, const Stmt *stmt, bool may_be_aligned) {
    const CopyPlan *plan = plan_aligned_copy(build, stmt);
    if (!build->is_general) require_pinned_atom(build, stmt, plan);
    const Access *proved = plan->load ? plan->load : plan->store;
    CopyPlan *tried = global_side(stmt)->is_vectored && !plan->pin ? plan_tried_copy(build, stmt, plan->share) : NULL;
    if (tried && (build->is_general || access_bits(proved) < access_bits(tried->load ? tried->load : tried->store))) {
        tried->otherwise = plan_for_any_operands(build, stmt, plan->share);
        return tried;
    }
    if (build->is_general && plan->pin && access_bits(plan->load) != plan->pin->bits) may_be_aligned = false;
    Expr *when = rely_on_alignment(build, plan);
    if (expr_is(when, 1) && may_be_aligned) return plan;
    const CopyPlan *narrow = plan_for_any_operands(build, stmt, plan->share);
    if (!may_be_aligned || is_known_odd(build)) return narrow;
    const CopyPlan *ragged = plan_for_any_length(build, stmt, plan);
    if (!ragged) return chain(build, plan, when, narrow);
    offer_realignment(build, stmt);
    // compute-sanitizer counts the bytes that are not read too, and a lone row may have no padding to hold them.
    const Tensor *tensor = stmt->copy.source->tensor;
    Expr *has_rows = expr_binary(build->x, EXPR_LT, expr_int(build->x, 1), tensor->extents[tensor->rank - 2]);
    return chain(build, ragged,
                 expr_and(build->x, has_rows, addressing_condition(build, stmt->copy.source, ALIGNED_PITCHES)), narrow);
}

static bool same_map(const MapRequest *a, const MapRequest *b) {
    for (int i = 0; i < a->rank; i++)
        if (a->extents[i] != b->extents[i] || a->box[i] != b->box[i] ||
            (i && a->stride_bytes[i - 1] != b->stride_bytes[i - 1]))
            return false;
    return a->tensor == b->tensor && a->swizzle_bytes == b->swizzle_bytes;
}

// Returns the number of the tensor map, which equal requests share.
static int request_map(Build *build, const MapRequest *request) {
    for (int map = 0; map < build->maps.count; map++)
        if (same_map(&build->maps.items[map], request)) return map;
    PUSH(build->ctx, build->maps, *request);
    return build->maps.count - 1;
}

static void plan_copy(Planning *p, Stmt *stmt, Place place) {
    Build *build = p->build;
    CopyPlan *plan = plan_by_tma(p, stmt, place);
    if (!plan || is_known_odd(build)) {
        stmt->copy.plan = plan_by_threads(build, stmt, true);
        return;
    }
    TmaPlan *tma = (TmaPlan *)plan->tma;
    tma->map = request_map(build, &tma->request);
    offer_realignment(build, stmt);
    Expr *when = expr_and(build->x, rely_on(build, tma->global->tensor, tma->launch_condition), tma->interior);
    stmt->copy.plan =
        expr_is(when, 1) ? plan : chain(build, plan, when, plan_by_threads(build, stmt, !expr_is(tma->interior, 1)));
    if (!tma->stores && !fills_stage(stmt, place)) tma->own_mbarrier = ++build->mbarriers;
    if (fills_stage(stmt, place) && place.put->stage.pipe->plan->putting_teams == 1)
        place.put->stage.pipe->plan->loader = stmt->team;
    if (fills_stage(stmt, place)) place.put->stage.pipe->plan->has_tma_loads = true;
    if (tma->sharers > 1) place.put->stage.pipe->plan->multicasts = true;
    if (tma->stores && tma->shared->tensor->pipe) tma->shared->tensor->pipe->plan->has_async_reads = true;
}

static bool always_reaches_cluster(const Build *build, const Stmt *put) {
    FOR_EACH (stmt, put->body) {
        const CopyPlan *plan = plan_of(*stmt);
        if (plan && plan->tma && !plan->when && plan->tma->sharers == cluster_size(build->kernel)) return true;
    }
    return false;
}

static void plan_block(Planning *p, const Block *block, Place place) {
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        p->build->ctx->at = stmt->span;
        if (stmt->kind == STMT_COPY && !stmt->copy.move) plan_copy(p, stmt, place);
        Place inside = {stmt->kind == STMT_PUT ? stmt : stmt->kind == STMT_FOR ? NULL : place.put};
        plan_block(p, &stmt->body, inside);
        plan_block(p, &stmt->otherwise, inside);
        if (stmt->kind == STMT_PUT && !always_reaches_cluster(p->build, stmt))
            stmt->stage.pipe->plan->may_miss_blocks = true;
    }
}

static void add_team(Build *build, const Stmt *stmt, const Stmt **by_barrier, int *warps) {
    const Team *team = stmt->team;
    if (by_barrier[team->barrier]) return;
    if (*warps && by_barrier[0]) {
        report(build->ctx, stmt->span, "a role cannot %s '%s' here, since the whole block does so before the roles",
               stmt->kind == STMT_PUT ? "put" : "take", stmt->stage.pipe->name);
        note(build->ctx, by_barrier[0]->span, "move this into the role");
        unwind(build->ctx);
    }
    by_barrier[team->barrier] = stmt;
    *warps += team->threads / WARP_THREADS;
}

static void count_arrivals(Build *build) {
    Block all = statements_within(build->x, &build->kernel->body);
    FOR_EACH (each, build->kernel->pipes) {
        Pipe *pipe = *each;
        pipe->plan = NEW(build->ctx, PipePlan);
        const Stmt *putters[WARP_THREADS] = {0}, *takers[WARP_THREADS] = {0};
        FOR_EACH (stmt, all) {
            if (pipe_of(*stmt) != pipe) continue;
            bool puts = (*stmt)->kind == STMT_PUT;
            pipe->plan->putter_hands_over |= puts && (*stmt)->team->hands_over;
            add_team(build, *stmt, puts ? putters : takers,
                     puts ? &pipe->plan->putting_warps : &pipe->plan->taking_warps);
        }
        for (int i = 0; i < WARP_THREADS; i++) pipe->plan->putting_teams += putters[i] != NULL;
        pipe->plan->first_mbarrier = build->mbarriers;
        build->mbarriers += 2 * pipe->stages;
    }
}

void plan_copies(Build *build) {
    Context *ctx = build->ctx;
    int tensors = build->kernel->tensors.count;
    Planning p = {build, NEW_ARRAY(ctx, bool, tensors), NEW_ARRAY(ctx, bool, tensors),
                  NEW_ARRAY(ctx, bool, build->kernel->pipes.count)};
    count_arrivals(build);
    survey(&p);
    plan_block(&p, &build->kernel->body, (Place){0});
}
