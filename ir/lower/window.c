// Orders the work between windows so that it needs few registers. An element that is read from a window takes a whole
// register, and ptxas moves loads up as far as it can. So in `Y = x * W + B`, a few elements of W and B are read just
// before their results are written to Y's window, which no later read can overtake. If a barrier must come before those
// writes, each result is at least computed straight after its reads.
#include "ir/lower/lowering.h"

enum { WRITES_IN_BATCH = 8 };

static bool is_own_window(const View *view) {
    return view->tensor->is_window && !view->piece;
}

void note_window_reads(Lowering *l, const Stmt *copy, int start) {
    const CopyPlan *plan = copy->copy.plan;
    if (!is_own_window(copy->copy.source) || plan->when || access_values(plan->load) > 1) return;
    bool continues = l->window_reads.code == l->out && l->window_reads.end == start;
    l->window_reads = (WindowReads){l->out, continues ? l->window_reads.start : start, l->out->count};
}

static Code take_back(Lowering *l, int start) {
    Code taken = {0};
    for (int i = start; i < l->out->count; i++) PUSH(l->ctx, taken, l->out->items[i]);
    l->out->count = start;
    return taken;
}

static Code take_back_reads(Lowering *l) {
    bool ends_with_reads = l->window_reads.code == l->out && l->window_reads.end == l->out->count;
    l->window_reads.code = NULL;
    return take_back(l, ends_with_reads ? l->window_reads.start : l->out->count);
}

// The first operand of a read is the one variable that it sets. With no `wanted`, all that are left are put.
static void put_reads(Lowering *l, Code *reads, const ExprList *wanted) {
    FOR_EACH (read, *reads) {
        if (!*read || (wanted && !expr_list_has(wanted, (*read)->operands[0]))) continue;
        PUSH(l->ctx, *l->out, *read);
        *read = NULL;
    }
}

static bool writes_window(const Stmt *stmt) {
    return stmt->kind == STMT_COPY && is_own_window(stmt->copy.target);
}

void compute_before_barrier(Lowering *l, const Stmt *stmt) {
    // The sums of a wgmma cannot be read until the wait that comes with the barrier.
    if (!writes_window(stmt) || !stmt->before.barrier || stmt->before.waits[CHANNEL_MMA]) return;
    const Tensor *tile = stmt->copy.source->tensor;
    Expr **values = read_tile(l, tile);
    Code reads = take_back_reads(l);
    for (int value = 0; value < share_of(l->build, tile)->value_count; value++) {
        ExprList wanted = leaves_of(l->x, values[value], USES_VAR);
        put_reads(l, &reads, &wanted);
        put_instr(l, INSTR_KEEP, 1, &values[value]);
    }
    put_reads(l, &reads, NULL);
}

// With no barrier between them, the reads and the writes are to different memory.
void mix_reads_with_writes(Lowering *l, const Stmt *copy, int start) {
    if (!writes_window(copy) || copy->copy.plan->when) return;
    Code writes = take_back(l, start), reads = take_back_reads(l);
    for (int first = 0; first < writes.count; first += WRITES_IN_BATCH) {
        int end = (int)smaller(first + WRITES_IN_BATCH, writes.count);
        ExprList wanted = {0};
        for (int i = first; i < end; i++)
            for (int operand = 0; operand < writes.items[i]->operand_count; operand++)
                add_leaves_of(l->x, &wanted, writes.items[i]->operands[operand], USES_VAR);
        put_reads(l, &reads, &wanted);
        for (int i = first; i < end; i++) PUSH(l->ctx, *l->out, writes.items[i]);
    }
    put_reads(l, &reads, NULL);
}
