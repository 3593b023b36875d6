// Drops the edges of a view that the grid or the branches round it keep out of reach. With k in 0..5 and four tiles in
// `a`, the view in `if k < 4 { copy(a[k], t); }` has the mask `k < 4`, which always holds there. Such an edge would
// cost a predicate on each access, and would rule TMA out.
#include "ir/passes/pass.h"

// Inside a branch, `narrowed` has the range that is left to `var`.
typedef struct Guard {
    Expr *var, *narrowed;
    const struct Guard *outer;
} Guard;

static Expr *narrowed(const Guard *innermost, Expr *leaf) {
    for (const Guard *guard = innermost; guard; guard = guard->outer)
        if (guard->var == leaf) return guard->narrowed;
    return leaf;
}

static const Guard *narrow(Build *build, const Guard *outer, Expr *var, int64_t low, int64_t high) {
    Expr *known = narrowed(outer, var);
    low = larger(low, known->low);
    high = smaller(high, known->high);
    if (low > high) return outer;
    Guard *guard = NEW(build->ctx, Guard);
    *guard = (Guard){var, expr_index_var(build->x, low, high, 1, 0), outer};
    return guard;
}

// Adds what follows if `value` lies in low..high, where it is a variable or the negation of one.
static const Guard *add_range(Build *build, const Guard *outer, Expr *value, int64_t low, int64_t high) {
    if (value->op == EXPR_VAR) return narrow(build, outer, value, low, high);
    Expr *negated = expr_scale(build->x, value, -1);
    return negated->op == EXPR_VAR ? narrow(build, outer, negated, -high, -low) : outer;
}

// Adds what follows for single variables if `condition` is as `holds` says.
static const Guard *add_guards(Build *build, const Guard *outer, Expr *condition, bool holds) {
    Expr *const *sides = condition->operands;
    if (condition->op == EXPR_NOT) return add_guards(build, outer, sides[0], !holds);
    if (condition->op == (holds ? EXPR_AND : EXPR_OR))
        return add_guards(build, add_guards(build, outer, sides[0], holds), sides[1], holds);
    bool is_equal = condition->op == (holds ? EXPR_EQ : EXPR_NE);
    if (!is_equal && condition->op != EXPR_LT) return outer;
    if (sides[0]->type != TYPE_S64 || !expr_is_const(sides[1])) return outer;
    int64_t limit = sides[1]->value;
    if (limit == INT64_MIN || sides[0]->low == INT64_MIN) return outer; // which cannot be negated
    if (is_equal) return add_range(build, outer, sides[0], limit, limit);
    if (holds) return add_range(build, outer, sides[0], -INT64_MAX, limit - 1);
    return add_range(build, outer, sides[0], limit, INT64_MAX);
}

// The branches round one statement.
typedef struct Guarded {
    Build *build;
    const Guard *guards;
} Guarded;

static Expr *narrow_leaf(void *user, Expr *leaf) {
    const Guarded *guarded = user;
    return narrowed(guarded->guards, leaf);
}

// Such as `block.x < M` in a grid of M blocks.
static bool is_edge_of_grid(Kernel *kernel, Expr *condition) {
    if (condition->op != EXPR_LT || (condition->uses & (USES_COORD | USES_ELEMENT))) return false;
    for (int axis = 0; axis < 3; axis++)
        if (condition == expr_binary(kernel->exprs, EXPR_LT, kernel_block(kernel, axis), kernel->grid[axis]))
            return true;
    return false;
}

// An edge is out of reach if its condition folds to true once the variables have their narrower ranges.
static Expr *reachable_edges(Guarded *guarded, Expr *mask) {
    Exprs *x = guarded->build->x;
    if (mask->op == EXPR_AND)
        return expr_and(x, reachable_edges(guarded, mask->operands[0]), reachable_edges(guarded, mask->operands[1]));
    if (is_edge_of_grid(guarded->build->kernel, mask)) return expr_bool(x, true);
    Expr *inside = expr_substitute(x, mask, USES_VAR, narrow_leaf, guarded);
    return expr_is(inside, 1) ? inside : mask;
}

static void drop_edges(void *user, const View **view, Effect effect) {
    (void)effect;
    Guarded *guarded = user;
    Expr *mask = reachable_edges(guarded, (*view)->mask);
    if (mask == (*view)->mask) return;
    View *inside = view_copy(guarded->build->ctx, *view);
    inside->mask = mask;
    *view = inside;
}

static void drop_edges_in(Build *build, const Block *block, const Guard *guards) {
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        visit_parts(stmt, &(PartVisitor){.view = drop_edges, .user = &(Guarded){build, guards}});
        bool branches = stmt->kind == STMT_IF;
        drop_edges_in(build, &stmt->body, branches ? add_guards(build, guards, stmt->condition, true) : guards);
        if (branches) drop_edges_in(build, &stmt->otherwise, add_guards(build, guards, stmt->condition, false));
    }
}

void drop_guarded_edges(Build *build) {
    drop_edges_in(build, &build->kernel->body, NULL);
}
