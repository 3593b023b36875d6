// Plans the copies that threads do: wide accesses where the operands are aligned, and narrow ones to fall back on.
#include "ir/passes/copies.h"
#include "ir/plan/spread.h"
#include "ir/plan/traffic.h"
#include "ir/schedule/dependence.h"

enum { LEAST_REALIGNED_ELEMENTS = 8192 };

Expr *rely_on(Build *build, const Tensor *tensor, Expr *condition) {
    bool is_listed = false;
    FOR_EACH (listed, build->relied_on) is_listed |= *listed == tensor;
    if (!is_listed) PUSH(build->ctx, build->relied_on, tensor);
    if (build->is_general) return condition;
    build->when = expr_and(build->x, build->when, condition);
    return expr_bool(build->x, true);
}

static Expr *rely_on_alignment(Build *build, const CopyPlan *plan) {
    Expr *left_to_test = expr_bool(build->x, true);
    const Access *sides[] = {plan->load, plan->store};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        if (!sides[i] || sides[i]->relies == UNALIGNED) continue;
        const View *view = sides[i]->at.view;
        Expr *is_aligned = addressing_condition(build, view, sides[i]->relies);
        left_to_test = expr_and(build->x, left_to_test, rely_on(build, view->tensor, is_aligned));
    }
    return left_to_test;
}

const CopyPlan *with_fallback(Build *build, const CopyPlan *first, Expr *when, const CopyPlan *otherwise) {
    CopyPlan *plan = NEW(build->ctx, CopyPlan);
    *plan = *first;
    plan->when = when;
    plan->otherwise = otherwise;
    return plan;
}

// Rows like 30 or 100 elements are not whole vectors, but threads can load them by words.
static bool has_rows_of_words(const Tensor *tensor) {
    Expr *length = tensor->extents[tensor->rank - 1];
    int64_t row_bits = expr_is_const(length) ? length->value * type_bits(tensor->type) : 0;
    return row_bits % VECTOR_BITS != 0 && row_bits % WORD_BITS == 0;
}

// Of a pool of pages or experts, which data picks from, a launch may read only a small part. It is taken to read most
// if a matrix that its items can multiply has a row, such as a token, for each of them.
static Expr *is_mostly_read(Build *build, const Tensor *pool) {
    Exprs *x = build->x;
    Expr *has_rows = expr_bool(x, false);
    FOR_EACH (parameter, build->kernel->parameters) {
        const Tensor *other = parameter->tensor;
        if (!other || other->role != ROLE_IN || other->rank != 2 || other->extents[0] == pool->extents[0]) continue;
        if (other->extents[1] == pool->extents[pool->rank - 1] || other->extents[1] == pool->extents[pool->rank - 2])
            has_rows = expr_binary(x, EXPR_OR, has_rows, expr_binary(x, EXPR_LE, pool->extents[0], other->extents[0]));
    }
    return has_rows;
}

// Narrow loads slow a product down so much that it pays for the loader to pass an aligned copy of a misaligned input.
// But products with few rows use each element too seldom to be slowed much by words.
void find_inputs_to_realign(Build *build, const Block *statements) {
    enum { FEW_ROWS = 16 };
    if (!build->is_general || !build->has_products) return;
    bool has_few_rows = true;
    FOR_EACH (stmt, *statements)
        if ((*stmt)->kind == STMT_MMA)
            has_few_rows &= smaller(mma_extent(*stmt, AXIS_M), mma_extent(*stmt, AXIS_N)) <= FEW_ROWS;
    FOR_EACH (each, build->kernel->tensors) {
        Tensor *tensor = *each;
        bool loader_can_copy = tensor->has_free_pitch && tensor->role == ROLE_IN && tensor->rank >= 2 &&
                               tensor->rank <= REALIGNED_RANK && type_bits(tensor->type) >= 8;
        if (loader_can_copy && !(has_few_rows && has_rows_of_words(tensor)))
            tensor->repays_realigning = expr_bool(build->x, true);
    }
    const Dependence *dependence = NULL;
    FOR_EACH (stmt, *statements) {
        const View *source = (*stmt)->kind == STMT_COPY ? (*stmt)->copy.source : NULL;
        if (!source || !source->tensor->repays_realigning || source->tensor->rank == 2) continue;
        if (!dependence) dependence = find_dependence(build->kernel);
        if (place_depends(dependence, source) & ~ON_ANY_AXIS)
            source->tensor->repays_realigning = is_mostly_read(build, source->tensor);
    }
}

// A small input is not worth another launch.
void offer_realignment(Build *build, const Stmt *stmt) {
    Exprs *x = build->x;
    Tensor *tensor = stmt->copy.source->tensor;
    if (!tensor->repays_realigning) return;
    Expr *elements = expr_int(x, 1);
    for (int mode = 0; mode < tensor->rank; mode++)
        elements = expr_binary(x, EXPR_MUL, elements, tensor->extents[mode]);
    Expr *is_large = expr_binary(x, EXPR_LE, expr_int(x, LEAST_REALIGNED_ELEMENTS), elements);
    Expr *when = expr_and(x, is_large, expr_unary(x, EXPR_NOT, aligned_condition(build, tensor, ALIGNED_PITCHES)));
    when = expr_and(x, when, tensor->repays_realigning);
    if (!expr_is(when, false)) tensor->realign_when = when;
}

// A plan that assumes no alignment. Where no register tile fixes which thread moves what, neighbouring lanes take
// neighbouring elements, so that their narrow accesses still coalesce.
static const CopyPlan *plan_for_any_operands(Build *build, const Stmt *stmt, const Share *share) {
    const View *source = stmt->copy.source, *target = stmt->copy.target;
    bool has_index_tiles = (view_uses(source) | view_uses(target)) & USES_ELEMENT;
    if (in_memory(source) && in_memory(target) && !has_index_tiles) {
        Vectorization whole_bytes = {view_contiguous_mode(build, global_side(stmt)),
                                     larger(8 / type_bits(source->type), 1)};
        const Layout *layout = spread_evenly(build->ctx, share->shape, stmt->team->threads, whole_bytes, NO_VECTORS);
        share = share_new(build, stmt->team, layout, share->shape);
    }
    return plan_thread_copy(build, stmt, share, NULL, UNALIGNED);
}

// A cp.async can read fewer bytes than it writes, so it needs rows to start aligned but not to end so. Returns a plan
// that uses this, or NULL if none is as wide as `aligned`.
static const CopyPlan *plan_for_any_row_length(Build *build, const Stmt *stmt, const CopyPlan *aligned) {
    if (!aligned->is_async || aligned->load->relies != ALIGNED_ROWS) return NULL;
    Expr *row_left = NULL;
    Stmt padded = *stmt;
    padded.copy.source = view_with_padded_rows(build, stmt->copy.source, &row_left);
    if (!padded.copy.source) return NULL;
    CopyPlan *plan = plan_thread_copy(build, &padded, aligned->share, aligned->pin, ALIGNED_PITCHES);
    plan->row_left = assuming_aligned(build, stmt->copy.source->tensor, ALIGNED_PITCHES, row_left);
    return plan->is_async && access_bits(plan->load) == access_bits(aligned->load) ? plan : NULL;
}

// When such a plan may run. compute-sanitizer also checks the bytes that a cp.async does not read, and a tensor of one
// row may have no padding to hold them.
static Expr *suits_any_row_length(Build *build, const View *source) {
    const Tensor *tensor = source->tensor;
    Expr *has_several_rows = expr_binary(build->x, EXPR_LT, expr_int(build->x, 1), tensor->extents[tensor->rank - 2]);
    return expr_and(build->x, has_several_rows, addressing_condition(build, source, ALIGNED_PITCHES));
}

static int width_in_memory(const CopyPlan *plan) {
    return access_bits(plan->load ? plan->load : plan->store);
}

// Only the last tile of a vector has its end, so the aligned variant need not rely on the length. The other tiles move
// with no mask, and that one narrowly. NULL for other copies, and in a loop, where a branch would hold loads back.
static const CopyPlan *plan_for_whole_tiles(Build *build, const Stmt *stmt, const CopyPlan *aligned) {
    const Access *access = aligned->load ? aligned->load : aligned->store;
    const View *view = access->at.view;
    if (build->is_general || aligned->pin || (aligned->load && aligned->store) || access->relies != ALIGNED_ROWS ||
        view->piece || innermost_loop(stmt) || !is_lone_vector(build->kernel, view->tensor))
        return NULL;
    Expr *is_inside = is_throughout(build->x, view->mask, true, SHAPE(view));
    if (!is_inside || expr_is_const(is_inside)) return NULL;
    View *unmasked = view_copy(build->ctx, view);
    unmasked->mask = expr_bool(build->x, true);
    Stmt inner = *stmt;
    *(access->stores ? &inner.copy.target : &inner.copy.source) = unmasked;
    const CopyPlan *wide = plan_thread_copy(build, &inner, aligned->share, NULL, ALIGNED_PITCHES);
    if (width_in_memory(wide) < width_in_memory(aligned)) return NULL;
    rely_on_alignment(build, wide);
    // With no branch before them, ptxas can start the loads ahead of the arithmetic that comes first.
    (wide->load ? wide->load : wide->store)->is_tried = true;
    return with_fallback(build, wide, is_inside, plan_for_any_operands(build, stmt, aligned->share));
}

// For a `vectored` view: a plan in which each thread tests at run time whether it can use vectors. NULL if there is
// none, or if the aligned variant can prove as much without a test.
static const CopyPlan *plan_with_tried_vectors(Build *build, const Stmt *stmt, const CopyPlan *aligned) {
    if (!global_side(stmt)->is_vectored || aligned->pin) return NULL;
    CopyPlan *tried = plan_tried_copy(build, stmt, aligned->share);
    if (!tried || (!build->is_general && width_in_memory(aligned) >= width_in_memory(tried))) return NULL;
    tried->otherwise = plan_for_any_operands(build, stmt, aligned->share);
    return tried;
}

static int64_t conflicts_of(const CopyPlan *plan) {
    return access_traffic(plan, plan->load ? plan->load : plan->store, true).conflicts;
}

// A matrix of bytes that are being transposed takes every other row, or pair of rows. The swizzles of TMA and wgmma put
// those in only half of the banks. Crossing it with its neighbour mends that, for a selection between registers.
static const CopyPlan *crossed_if_better(Build *build, const Stmt *stmt, const CopyPlan *plan) {
    const CopyPlan *crossed = type_bits(stmt->copy.source->type) == 8 ? with_crossed_matrices(build, plan) : NULL;
    return crossed && conflicts_of(crossed) < conflicts_of(plan) ? crossed : plan;
}

const CopyPlan *plan_by_threads(Build *build, const Stmt *stmt, bool may_be_aligned) {
    const CopyPlan *aligned = crossed_if_better(build, stmt, plan_aligned_copy(build, stmt));
    if (!build->is_general) require_pinned_atom(build, stmt, aligned);
    const CopyPlan *tried = plan_with_tried_vectors(build, stmt, aligned);
    if (tried) return tried;
    const CopyPlan *whole_tiles = plan_for_whole_tiles(build, stmt, aligned);
    if (whole_tiles) return whole_tiles;

    // Only the aligned variant is refused for falling short of a pin. The general one uses its narrow plan instead.
    bool misses_pin = build->is_general && aligned->pin && access_bits(aligned->load) != aligned->pin->bits;
    // Rows like 30 or 100 elements are seldom aligned, but their plan asks only for words.
    bool asks_less =
        aligned->load && (aligned->load->relies == ROWS_OF_WORDS || aligned->load->relies == ROWS_OF_PAIRS);
    bool may_use_aligned = (may_be_aligned || asks_less) && !misses_pin;
    Expr *is_aligned = rely_on_alignment(build, aligned);
    if (may_use_aligned && expr_is(is_aligned, 1)) return aligned;

    const CopyPlan *narrow = plan_for_any_operands(build, stmt, aligned->share);
    if (!may_use_aligned || is_known_misaligned(build)) return narrow;
    const CopyPlan *any_length = plan_for_any_row_length(build, stmt, aligned);
    if (!any_length) return with_fallback(build, aligned, is_aligned, narrow);
    offer_realignment(build, stmt);
    return with_fallback(build, any_length, suits_any_row_length(build, stmt->copy.source), narrow);
}
