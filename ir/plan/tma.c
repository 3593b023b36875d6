#include "ir/plan/tma.h"

#include "ir/plan/access.h"
#include "ir/plan/spread.h"

enum { MAX_BOX_EXTENT = 256, BOX_ALIGNMENT = 128, SWIZZLE_ROWS = 8 };
static const int64_t MAX_EXTENT = INT64_C(1) << 30;

typedef struct Planner {
    Build *build;
    TmaPlan *plan;
    int bits, row_bytes;          // of an element; of the swizzle
    int tensor_modes[MAX_RANK];   // by the view's mode; -1 for one of extent 1
    int order[MAX_RANK], ordered; // the view's modes that the box has, from the contiguous one outward
    Expr *position;               // in shared memory, in bits, before the swizzle
} Planner;

// Each mode of the view must step through one mode of the tensor.
static bool match_modes(Planner *p) {
    Exprs *x = p->build->x;
    const View *view = p->plan->global;
    Expr *zeros[MAX_RANK];
    for (int mode = 0; mode < view->rank; mode++) {
        zeros[mode] = expr_int(x, 0);
        p->tensor_modes[mode] = -1;
    }
    for (int mode = 0; mode < view->tensor->rank; mode++) {
        Expr *step = expr_sub(x, view->index[mode], expr_at(x, view->index[mode], zeros));
        if (view->index[mode]->uses & USES_ELEMENT) return false;
        if (expr_is(step, 0)) continue;
        if (step->op != EXPR_COORD || p->tensor_modes[step->value] >= 0) return false;
        p->tensor_modes[step->value] = mode;
    }
    for (int mode = 0; mode < view->rank; mode++)
        if (p->tensor_modes[mode] < 0 && view->extents[mode]->value > 1) return false;
    return true;
}

// A store may not start before the tensor does.
static bool is_edge_of_tensor(Exprs *x, const TmaPlan *plan, Expr *condition) {
    const View *view = plan->global;
    for (int mode = 0; mode < view->tensor->rank; mode++)
        if (condition == expr_binary(x, EXPR_LT, view->index[mode], view->tensor->extents[mode]) ||
            (!plan->stores && condition == expr_binary(x, EXPR_LE, expr_int(x, 0), view->index[mode])))
            return true;
    return false;
}

// The hardware minds the tensor's own edges. Any other bound holds throughout if it does at its worst corner.
static bool add_interior(Planner *p, Expr *mask) {
    Exprs *x = p->build->x;
    const View *view = p->plan->global;
    if (mask->op == EXPR_AND) return add_interior(p, mask->operands[0]) && add_interior(p, mask->operands[1]);
    if (is_edge_of_tensor(x, p->plan, mask)) return true;
    Expr *corner[MAX_RANK], *sum = straight_edge(x, mask);
    if (!sum) return false;
    for (int mode = 0; mode < view->rank; mode++) corner[mode] = expr_int(x, view->extents[mode]->value - 1);
    for (int i = 0; i < sum->operand_count && sum->op == EXPR_SUM; i++)
        if (sum->operands[i]->op == EXPR_COORD && sum->factors[i] < 0) corner[sum->operands[i]->value] = expr_int(x, 0);
    p->plan->interior = expr_and(x, p->plan->interior, expr_at(x, mask, corner));
    return true;
}

// Whether every box lies densely in shared memory, and with `aligned`, whether it also starts where it must.
static bool boxes_are_dense(const Planner *p, bool aligned) {
    Exprs *x = p->build->x;
    const Shape *box = &p->plan->box;
    Expr *corner[MAX_RANK], *inside[MAX_RANK], *dense = expr_int(x, 0);
    for (int mode = 0; mode < box->rank; mode++) {
        int64_t boxes = p->plan->shared->extents[mode]->value / box->extents[mode];
        inside[mode] = corner[mode] =
            boxes > 1 ? expr_scale(x, expr_index_var(x, 0, boxes - 1, 1, 0), box->extents[mode]) : expr_int(x, 0);
    }
    int64_t stride = p->bits;
    for (int i = 0; i < p->ordered; stride *= box->extents[p->order[i++]]) {
        int mode = p->order[i];
        if (box->extents[mode] == 1) continue;
        Expr *step = expr_index_var(x, 0, box->extents[mode] - 1, 1, 0);
        inside[mode] = expr_add(x, corner[mode], step);
        dense = expr_add_scaled(x, dense, step, stride);
    }
    Expr *start = expr_at(x, p->position, corner);
    return expr_at(x, p->position, inside) == expr_add(x, start, dense) &&
           (!aligned || expr_is_multiple(start, 8 * larger(BOX_ALIGNMENT, (int64_t)p->row_bytes * SWIZZLE_ROWS)));
}

// Gives the box as much of `mode` as stays dense, in multiples of `unit`.
static bool extend_box(Planner *p, int mode, int64_t unit, int64_t most) {
    int64_t extent = p->plan->shared->extents[mode]->value, *box = &p->plan->box.extents[mode];
    p->order[p->ordered++] = mode;
    for (*box = smaller(extent, most) / unit * unit; *box >= larger(unit, 2); *box -= unit)
        if (extent % *box == 0 && boxes_are_dense(p, false)) return true;
    *box = 1;
    p->ordered--;
    return false;
}

static const char *choose_box(Planner *p, int contiguous) {
    TmaPlan *plan = p->plan;
    plan->box.rank = plan->shared->rank;
    for (int mode = 0; mode < plan->box.rank; mode++) plan->box.extents[mode] = 1;
    int64_t row = p->row_bytes * 8 / p->bits;
    bool is_swizzled = p->row_bytes > VECTOR_BITS / 8;
    if (!extend_box(p, contiguous, row, is_swizzled ? row : MAX_BOX_EXTENT * larger(8 / p->bits, 1)))
        return format(p->build->ctx,
                      "the shared tile does not have %d contiguous bytes along the mode that is contiguous in %s",
                      p->row_bytes, plan->global->tensor->name);
    for (int mode = 0; mode < plan->box.rank; mode++)
        if (plan->box.extents[mode] == 1 && extend_box(p, mode, 1, MAX_BOX_EXTENT)) mode = -1;
    if (boxes_are_dense(p, true)) return NULL;
    return format(p->build->ctx,
                  "the shared tile's dense parts, of %s, do not each start at a multiple of %d bytes; padded rows are "
                  "the usual cause",
                  extents_text(p->build->ctx, plan->box, "×"),
                  (int)larger(BOX_ALIGNMENT, (int64_t)p->row_bytes * SWIZZLE_ROWS));
}

// The blocks that differ only along axes whose rank the view does not use all want the same tile.
static void choose_sharers(Planner *p) {
    Build *build = p->build;
    Exprs *x = build->x;
    TmaPlan *plan = p->plan;
    ExprList ranks = view_leaves(build->x, plan->global, USES_CLUSTER_RANK);
    if (view_uses(plan->shared) & USES_CLUSTER_RANK) return;
    int64_t sharers = 1, place = 1, mask = 1;
    int unexplained = ranks.count;
    Expr *sharer_index = expr_int(x, 0), *shift = sharer_index;
    for (int axis = 0; axis < 3; axis++) {
        int64_t size = larger(build->kernel->cluster[axis], 1), first_mask = mask;
        Expr *rank = kernel_cluster_rank(build->kernel, axis);
        bool is_used = false;
        FOR_EACH (used, ranks) is_used |= *used == rank;
        unexplained -= is_used;
        if (is_used) shift = expr_add_scaled(x, shift, rank, place);
        if (!is_used) sharer_index = expr_add_scaled(x, sharer_index, rank, sharers);
        for (int i = 1; i < size && !is_used; i++) mask |= first_mask << (i * place);
        sharers *= is_used ? 1 : size;
        place *= size;
    }
    int mode = p->order[p->ordered - 1];
    int64_t *box = &plan->box.extents[mode], whole = *box;
    if (unexplained || sharers == 1) return;
    if (plan->shared->extents[mode]->value / whole % sharers) {
        if (whole % sharers || p->ordered == 1) return;
        *box /= sharers;
    }
    if (!boxes_are_dense(p, true)) {
        *box = whole;
        return;
    }
    plan->sharers = (int)sharers;
    plan->shared_mode = mode;
    plan->sharer_index = sharer_index;
    plan->block_mask = expr_binary(x, EXPR_SHL, expr_int(x, mask), shift);
}

// A load stops at the last element of a row, if that is a whole byte. A store writes all of the last 16 bytes.
static Alignment alignment_needed(const Planner *p) {
    return p->plan->stores || p->bits < 8 ? ALIGNED_ROWS : ALIGNED_PITCHES;
}

static bool is_whole_vectors(const Planner *p, Expr *elements) {
    return expr_is_multiple(assuming_aligned(p->build, p->plan->global->tensor, alignment_needed(p), elements),
                            VECTOR_BITS / p->bits);
}

static const char *add_dimension(Planner *p, int mode, int64_t box) {
    Build *build = p->build;
    Exprs *x = build->x;
    TmaPlan *plan = p->plan;
    const Tensor *tensor = plan->global->tensor;
    int64_t per_byte = plan->rank == 0 ? larger(8 / p->bits, 1) : 1;
    Expr *extent = tensor->extents[mode], *index = plan->global->index[mode], *stride = tensor->strides[mode];
    Expr *fits = expr_within(x, expr_offset(x, extent, -1), expr_int(x, MAX_EXTENT));
    if (plan->rank == 0) {
        Expr *start = expr_sub(x, index, expr_coord(x, p->order[0], plan->global->extents[p->order[0]]->value));
        if (!is_whole_vectors(p, start)) return "the view may not start at a multiple of 16 bytes in its row";
        if (alignment_needed(p) == ALIGNED_ROWS && !is_whole_vectors(p, extent))
            return "the tensor's rows may not be multiples of 16 bytes";
    } else {
        if (!is_whole_vectors(p, stride)) return "a pitch of the tensor is no multiple of 16 bytes";
        fits = expr_and(x, fits, expr_within(x, expr_offset(x, stride, -1), expr_int(x, INT32_MAX)));
        plan->request.stride_bytes[plan->rank - 1] =
            expr_scale(x, expr_div(x, stride, larger(8 / p->bits, 1)), larger(p->bits / 8, 1));
    }
    plan->launch_condition = expr_and(x, plan->launch_condition, fits);
    plan->request.extents[plan->rank] = expr_div(x, extent, per_byte);
    plan->request.box[plan->rank] = (int)(box / per_byte);
    plan->coords[plan->rank++] = expr_div(x, index, per_byte);
    return NULL;
}

static const char *describe_map(Planner *p) {
    TmaPlan *plan = p->plan;
    const Tensor *tensor = plan->global->tensor;
    bool is_added[MAX_RANK] = {false};
    const char *why = NULL;
    plan->launch_condition = aligned_condition(p->build, tensor, alignment_needed(p));
    for (int i = 0; i < p->ordered && !why; i++) {
        is_added[p->tensor_modes[p->order[i]]] = true;
        why = add_dimension(p, p->tensor_modes[p->order[i]], plan->box.extents[p->order[i]]);
    }
    for (int mode = tensor->rank - 1; mode >= 0 && !why; mode--)
        if (!is_added[mode]) why = add_dimension(p, mode, 1);
    plan->request.tensor = tensor->name;
    plan->request.when = plan->launch_condition;
    plan->request.rank = plan->rank;
    plan->request.element_bytes = (int)larger(p->bits / 8, 1);
    plan->request.swizzle_bytes = p->row_bytes > VECTOR_BITS / 8 ? p->row_bytes : 0;
    return why;
}

static const char *fill_plan(Planner *p, bool may_multicast) {
    Build *build = p->build;
    TmaPlan *plan = p->plan;
    const View *global = plan->global, *shared = plan->shared;
    if (global->tensor->space != SPACE_GLOBAL || shared->tensor->space != SPACE_SHARED)
        return "it copies only between global and shared memory";
    if (global->tensor->rank > TMA_MAX_RANK) return "it takes tensors of rank 5 at most";
    if (type_bits(global->tensor->type) != p->bits || !expr_is(global->bit, 0) || !match_modes(p))
        return "the global view is not a plain box of its tensor";
    if (!plan->stores && global->fill != expr_const(build->x, global->type, 0)) return "it can fill only with 0";
    if (!expr_is(shared->mask, 1) || (view_uses(shared) & USES_ELEMENT))
        return "the shared view is gathered or may reach past its edge";
    if (!add_interior(p, global->mask)) return "the view has an edge that is not straight";
    p->row_bytes = hardware_swizzle(shared->tensor);
    if (!p->row_bytes) return "the shared tile's swizzle is none of the 32, 64 and 128-byte ones";
    int contiguous = view_contiguous_mode(build, global);
    if (contiguous < 0) return "no mode of the view has stride 1";
    p->position = unswizzled_bits(build, shared);
    plan->offset = expr_div(build->x, p->position, 8);
    const char *why = choose_box(p, contiguous);
    if (why) return why;
    if (may_multicast) choose_sharers(p);
    return describe_map(p);
}

TmaPlan *plan_tma(Build *build, const Stmt *stmt, bool may_multicast, const char **why) {
    TmaPlan *plan = NEW(build->ctx, TmaPlan);
    bool stores = stmt->copy.target->tensor->space == SPACE_GLOBAL;
    *plan = (TmaPlan){.global = stores ? stmt->copy.target : stmt->copy.source,
                      .shared = stores ? stmt->copy.source : stmt->copy.target,
                      .stores = stores,
                      .bytes = view_size(stmt->copy.source) * type_bits(stmt->copy.source->type) / 8,
                      .interior = expr_bool(build->x, true),
                      .sharers = 1};
    *why =
        fill_plan(&(Planner){.build = build, .plan = plan, .bits = type_bits(stmt->copy.source->type)}, may_multicast);
    return *why ? NULL : plan;
}

int64_t tma_box_count(const TmaPlan *plan) {
    return view_size(plan->shared) / shape_size(&plan->box) / plan->sharers;
}

const Stmt *put_filled_by(const Stmt *copy) {
    for (const Stmt *outer = copy->parent; outer && outer->kind != STMT_FOR; outer = outer->parent)
        if (outer->kind == STMT_PUT) return outer->stage.pipe == copy->copy.target->tensor->pipe ? outer : NULL;
    return NULL;
}

TmaIntent tma_intent(const Build *build, const Stmt *stmt) {
    const Copy *copy = &stmt->copy;
    if (copy->pinned_atom && copy->pinned_atom->kind == COPY_TMA) return TMA_PINNED;
    const Tensor *source = copy->source->tensor, *target = copy->target->tensor;
    bool loads_field = source->space == SPACE_GLOBAL && target->pipe;
    bool stores_tile = source->space == SPACE_SHARED && target->space == SPACE_GLOBAL;
    if (!target_has(build->target, FEATURE_TMA) || !(loads_field || stores_tile)) return TMA_NEVER;
    bool is_pinned_to_threads = copy->pinned_atom || copy->pinned_layout;
    // A TMA load completes only when its stage is taken, so nothing could order it before the next iteration's.
    bool repeats_within_put = loads_field && !put_filled_by(stmt);
    return is_pinned_to_threads || repeats_within_put ? TMA_ROUTE_ONLY : TMA_PREFERRED;
}

bool tma_suits_rows(const View *global, int contiguous_mode) {
    return contiguous_mode >= 0 && global->extents[contiguous_mode]->value * type_bits(global->type) % VECTOR_BITS == 0;
}

bool is_one_thread_load(const Stmt *stmt) {
    const CopyPlan *plan = plan_of(stmt);
    return plan && plan->tma && !plan->when && !plan->tma->stores && !plan->tma->own_mbarrier;
}
