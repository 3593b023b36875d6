// Drops the edges of a view that the branches round it keep out of reach, as `if k < 4` does for the kth of four tiles.
// Such an edge would cost a mask, and TMA its use.
#include "ir/passes/pass.h"

// Inside a branch, `narrowed` has the range that is left to `var`.
typedef struct Guard {
    Expr *var, *narrowed;
    const struct Guard *outer;
} Guard;

static Expr *narrowed_leaf(void *innermost, Expr *leaf) {
    for (const Guard *guard = innermost; guard; guard = guard->outer)
        if (guard->var == leaf) return guard->narrowed;
    return leaf;
}

static const Guard *narrow(Build *build, const Guard *outer, Expr *var, int64_t low, int64_t high) {
    Expr *known = narrowed_leaf((void *)outer, var);
    low = larger(low, known->low);
    high = smaller(high, known->high);
    if (low > high) return outer;
    Guard *guard = NEW(build->ctx, Guard);
    *guard = (Guard){var, expr_index_var(build->x, low, high, 1, 0), outer};
    return guard;
}

// Adds what follows for single variables if `condition` is as `holds` says.
static const Guard *add_guards(Build *build, const Guard *outer, Expr *condition, bool holds) {
    Expr *const *sides = condition->operands;
    if (condition->op == EXPR_NOT) return add_guards(build, outer, sides[0], !holds);
    if (condition->op == (holds ? EXPR_AND : EXPR_OR))
        return add_guards(build, add_guards(build, outer, sides[0], holds), sides[1], holds);
    bool is_equal = condition->op == (holds ? EXPR_EQ : EXPR_NE);
    if ((condition->op != EXPR_LT && !is_equal) || sides[0]->type != TYPE_S64 || !expr_is_const(sides[1]) ||
        sides[1]->value == INT64_MIN)
        return outer;
    int64_t limit = sides[1]->value;
    int64_t low = is_equal || !holds ? limit : -INT64_MAX, high = is_equal ? limit : holds ? limit - 1 : INT64_MAX;
    if (sides[0]->low == INT64_MIN) return outer;
    if (sides[0]->op == EXPR_VAR) return narrow(build, outer, sides[0], low, high);
    Expr *negated = expr_scale(build->x, sides[0], -1);
    return negated->op == EXPR_VAR ? narrow(build, outer, negated, -high, -low) : outer;
}

static Expr *reachable_edges(Exprs *x, Expr *mask, const Guard *guards) {
    if (mask->op == EXPR_AND)
        return expr_and(x, reachable_edges(x, mask->operands[0], guards),
                        reachable_edges(x, mask->operands[1], guards));
    Expr *inside = expr_substitute(x, mask, USES_VAR, narrowed_leaf, (void *)guards);
    return expr_is(inside, 1) ? inside : mask;
}

typedef struct Dropping {
    Build *build;
    const Guard *guards;
} Dropping;

static void drop_edges(void *user, const View **view, Effect effect) {
    (void)effect;
    const Dropping *dropping = user;
    Expr *mask = reachable_edges(dropping->build->x, (*view)->mask, dropping->guards);
    if (mask == (*view)->mask) return;
    View *inside = view_copy(dropping->build->ctx, *view);
    inside->mask = mask;
    *view = inside;
}

static void visit(Build *build, const Block *block, const Guard *guards) {
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        if (guards) visit_parts(stmt, &(PartVisitor){.view = drop_edges, .user = &(Dropping){build, guards}});
        bool branches = stmt->kind == STMT_IF;
        visit(build, &stmt->body, branches ? add_guards(build, guards, stmt->condition, true) : guards);
        if (branches) visit(build, &stmt->otherwise, add_guards(build, guards, stmt->condition, false));
    }
}

void drop_guarded_edges(Build *build) {
    visit(build, &build->kernel->body, NULL);
}
