// Orders the work between windows so that it needs few registers. An element that is read from a window takes a whole
// register, and ptxas seldom moves a load down to its use. So in `Y = x * W + B` each element of W and B is read just
// before the result that needs it is computed, and all that comes before the barrier that frees Y's window.
#include "ir/lower/lowering.h"

static bool is_own_window(const View *view) {
    return view->tensor->is_window && !view->piece;
}

static bool ends_with_reads(const Lowering *l) {
    return l->window_reads.code == l->out && l->window_reads.end == l->out->count;
}

void note_window_reads(Lowering *l, const Stmt *copy, int start) {
    const CopyPlan *plan = copy->copy.plan;
    if (!is_own_window(copy->copy.source) || plan->when || access_values(plan->load) > 1) return;
    bool continues = l->window_reads.code == l->out && l->window_reads.end == start;
    l->window_reads = (WindowReads){l->out, continues ? l->window_reads.start : start, l->out->count};
}

static Code take_back_reads(Lowering *l) {
    Code reads = {0};
    if (!ends_with_reads(l)) return reads;
    for (int i = l->window_reads.start; i < l->out->count; i++) PUSH(l->ctx, reads, l->out->items[i]);
    l->out->count = l->window_reads.start;
    l->window_reads.code = NULL;
    return reads;
}

// The first operand of a read is the one variable that it sets. With no `wanted`, all that are left are put.
static void put_reads(Lowering *l, Code *reads, const ExprList *wanted) {
    FOR_EACH (read, *reads) {
        if (!*read || (wanted && !expr_list_has(wanted, (*read)->operands[0]))) continue;
        PUSH(l->ctx, *l->out, *read);
        *read = NULL;
    }
}

void compute_for_window(Lowering *l, const Stmt *copy) {
    if (!is_own_window(copy->copy.target)) return;
    const Tensor *tile = copy->copy.source->tensor;
    Expr **values = read_tile(l, tile);
    Code reads = take_back_reads(l);
    for (int value = 0; value < share_of(l->build, tile)->value_count; value++) {
        ExprList wanted = leaves_of(l->x, values[value], USES_VAR);
        put_reads(l, &reads, &wanted);
        put_instr(l, INSTR_KEEP, 1, &values[value]);
    }
    put_reads(l, &reads, NULL);
}
