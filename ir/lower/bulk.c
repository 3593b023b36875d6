// Copies by TMA, which one thread issues box by box.
#include "ir/lower/lowering.h"

#include "ir/passes/tma.h"

enum { UNROLLED_BOXES = 32, FARTHEST_COORDINATE = 1 << 30 };

// The operands are the shared address, the coordinates, and for a load the mbarrier and the blocks to reach.
static const char *box_text(Lowering *l, const TmaPlan *plan) {
    Text coords = {.ctx = l->ctx};
    add_placeholders(&coords, "r", 1, plan->rank, true);
    if (plan->stores)
        return format(l->ctx, "cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group [$m%d, %s], $s0", plan->rank,
                      plan->map, coords.data);
    const char *load = format(
        l->ctx, "cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s $s0, [$m%d, %s], $s%d",
        plan->rank, plan->sharers > 1 ? ".multicast::cluster" : "", plan->map, coords.data, plan->rank + 1);
    if (plan->sharers == 1) return load;
    return format(l->ctx, "{ .reg .b16 blocks; cvt.u16.u32 blocks, $r%d; %s, blocks; }", plan->rank + 2, load);
}

// A coordinate has 32 bits. One that is cut to these bounds still lies outside the tensor.
static Expr *clamped(Exprs *x, Expr *coordinate) {
    if (coordinate->low >= INT32_MIN && coordinate->high <= INT32_MAX) return coordinate;
    coordinate = expr_binary(x, EXPR_MIN, coordinate, expr_int(x, FARTHEST_COORDINATE));
    return expr_binary(x, EXPR_MAX, coordinate, expr_int(x, -FARTHEST_COORDINATE));
}

static void issue_box(Lowering *l, const TmaPlan *plan, const char *text, Expr *number, Expr *mbarrier) {
    Exprs *x = l->x;
    Expr *corner[MAX_RANK], *operands[TMA_MAX_RANK + 3];
    for (int mode = plan->box.rank - 1; mode >= 0; mode--) {
        int sharers = mode == plan->shared_mode ? plan->sharers : 1;
        int64_t boxes = plan->shared->extents[mode]->value / plan->box.extents[mode] / sharers;
        Expr *box = expr_scale(x, expr_mod(x, number, boxes), sharers);
        corner[mode] = expr_scale(x, sharers > 1 ? expr_add(x, box, plan->turn) : box, plan->box.extents[mode]);
        number = expr_div(x, number, boxes);
    }
    int count = 0;
    operands[count++] = expr_add(x, stage_start(l, plan->shared->tensor), expr_at(x, bound(l, plan->offset), corner));
    for (int i = 0; i < plan->rank; i++) operands[count++] = clamped(x, expr_at(x, bound(l, plan->coords[i]), corner));
    if (mbarrier) operands[count++] = mbarrier;
    if (plan->sharers > 1) operands[count++] = plan->block_mask;
    put_ptx(l, text, 0, count, operands);
}

static void issue_boxes(Lowering *l, const TmaPlan *plan, Expr *mbarrier) {
    const char *text = box_text(l, plan);
    int64_t count = tma_box_count(plan);
    if (count <= UNROLLED_BOXES) {
        for (int box = 0; box < count; box++) issue_box(l, plan, text, expr_int(l->x, box), mbarrier);
        return;
    }
    Expr *box;
    Code *outer = open_count(l, expr_int(l->x, count), &box);
    issue_box(l, plan, text, box, mbarrier);
    l->out = outer;
}

// The barrier keeps the next load from ending a phase before every thread has seen this one end.
static void load_and_wait(Lowering *l, const TmaPlan *plan) {
    Exprs *x = l->x;
    Expr *mbarrier = mbarrier_address(l, plan->own_mbarrier - 1, expr_int(x, 0));
    Code *outer = open_leader(l);
    put_ptx(l, "mbarrier.arrive.expect_tx.shared.b64 _, $s0, $i1", 0, OPERANDS(mbarrier, expr_int(x, plan->bytes)));
    issue_boxes(l, plan, mbarrier);
    l->out = outer;
    Expr *phase = l->phases[plan->own_mbarrier - 1], *parity = put_snapshot(l, phase);
    wait_for_phase(l, mbarrier, parity);
    put_move(l, phase, expr_sub(x, expr_int(x, 1), parity));
    put_barrier(l);
}

void lower_bulk_copy(Lowering *l, const TmaPlan *plan) {
    if (plan->own_mbarrier) {
        load_and_wait(l, plan);
        return;
    }
    const Pipe *pipe = plan->stores ? NULL : l->put->pipe;
    Expr *full = pipe ? mbarrier_address(l, pipe->plan->first_mbarrier, l->cursors[pipe->id].stage) : NULL;
    bool has_leader = pipe && pipe->plan->is_solo; // who has already announced the bytes
    Code *outer = has_leader ? l->out : open_leader(l);
    if (pipe && !has_leader)
        put_ptx(l, "mbarrier.expect_tx.shared.b64 $s0, $i1", 0, OPERANDS(full, expr_int(l->x, plan->bytes)));
    issue_boxes(l, plan, full);
    l->out = outer;
}
