// The schedule's `alternate`: a role's warpgroups take turns to start the products of each iteration. Left alone they
// fall into step, and then the tensor cores rest while all of them do their arithmetic.
//
// Each warpgroup waits for its turn at a hardware barrier of its own, at which the one before it arrives.
#include "ir/lower/lowering.h"

// These barriers lie below those at which warpgroups vote, and above those of the roles.
enum { FIRST_TURN_BARRIER = 4 };

static int warpgroups_in(const Team *team) {
    return team->threads / WARPGROUP_THREADS;
}

static Expr *own_warpgroup(Lowering *l) {
    return expr_div(l->x, l->team->warp, WARPGROUP_WARPS);
}

static Instr *put_turn_barrier(Lowering *l, const char *operation, Expr *warpgroup) {
    return put_ptx(l, format(l->ctx, "bar.%s $r0, %d", operation, 2 * WARPGROUP_THREADS), 0,
                   OPERANDS(expr_offset(l->x, warpgroup, FIRST_TURN_BARRIER)));
}

void take_turn(Lowering *l) {
    put_turn_barrier(l, "sync", own_warpgroup(l));
}

void pass_turn(Lowering *l) {
    put_turn_barrier(l, "arrive", expr_wrap(l->x, expr_offset(l->x, own_warpgroup(l), 1), warpgroups_in(l->team)));
}

static void run_in_warpgroup(Lowering *l, int warpgroup, void (*step)(Lowering *)) {
    Code *outer = open_if(l, expr_binary(l->x, EXPR_EQ, own_warpgroup(l), expr_int(l->x, warpgroup)), true);
    step(l);
    l->out = outer;
}

static bool takes_turns(Lowering *l, const Stmt *role) {
    return l->build->schedule.knobs[KNOB_ALTERNATE] && has_product(l->x, &role->body);
}

void start_turns(Lowering *l, const Stmt *role) {
    if (takes_turns(l, role)) run_in_warpgroup(l, warpgroups_in(l->team) - 1, pass_turn);
}

void finish_turns(Lowering *l, const Stmt *role) {
    if (takes_turns(l, role)) run_in_warpgroup(l, 0, take_turn);
}
