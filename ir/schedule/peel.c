// peel: a `where` on coordinates runs only in the iterations that need it.
//
// The mask of causal attention, `where(j * 64 + c1 <= m * 128 + c0, s, -inf)`, keeps all of s in every iteration but
// the last two. A comparison that is linear in the coordinates holds throughout a tile if it holds at the worst corner,
// so one test of scalars can skip the whole selection. That is always legal. It is done in loops that have a product,
// where each instruction for each element counts.
#include "ir/schedule/basics.h"
#include "ir/schedule/rewrites.h"

#include "ir/plan/address.h"

enum { LEAST_PEELED_TILE = 1024, DEEPEST_SELECTION = 6 };

// How much a side of a selection looks like what a mask puts in place of the data.
static int likeness_to_filler(Expr *side) {
    if (!expr_is_const(side)) return 0;
    return side->real == 0 && side->value == 0 ? 1 : 2;
}

typedef struct Peeling {
    Exprs *x;
    Shape shape;
    Expr *can_skip; // that all the selections found so far take their usual side
} Peeling;

// The value without its masks. Only the top of an expression is searched, since it may share its parts many times over.
static Expr *without_masks(Peeling *p, Expr *value, int depth) {
    if (!(value->uses & USES_COORD) || depth > DEEPEST_SELECTION) return value;
    if (value->op == EXPR_SELECT && (value->operands[0]->uses & USES_COORD)) {
        int if_true = likeness_to_filler(value->operands[1]), if_false = likeness_to_filler(value->operands[2]);
        bool usual = if_true < if_false;
        Expr *test = if_true == if_false ? NULL : is_throughout(p->x, value->operands[0], usual, p->shape);
        if (!test || expr_is(test, false)) return value;
        p->can_skip = expr_and(p->x, p->can_skip, test);
        return without_masks(p, value->operands[usual ? 1 : 2], depth + 1);
    }
    if (!type_is_float(value->type) || !value->operand_count) return value;
    Expr **operands = NEW_ARRAY(p->x->ctx, Expr *, value->operand_count);
    for (int i = 0; i < value->operand_count; i++) operands[i] = without_masks(p, value->operands[i], depth + 1);
    return expr_rebuild(p->x, value, operands);
}

// The value with its masks, made from the unmasked one where that needs no arithmetic again.
static Expr *masked_from(Exprs *x, Expr *value, Expr *unmasked, Expr *known) {
    if (value == unmasked) return known;
    if (value->op != EXPR_SELECT) return value;
    return expr_select(x, value->operands[0], masked_from(x, value->operands[1], unmasked, known),
                       masked_from(x, value->operands[2], unmasked, known));
}

static bool is_in_loop_with_product(Exprs *x, const Stmt *stmt) {
    const Stmt *loop = innermost_loop(stmt);
    return loop && has_product(x, &loop->body);
}

Expr *unmasked_value(Exprs *x, const Stmt *map, Expr **can_skip) {
    if (tensor_size(map->map.tile) < LEAST_PEELED_TILE) return map->map.value;
    Peeling p = {x, SHAPE(map->map.tile), *can_skip};
    Expr *unmasked = without_masks(&p, map->map.value, 0);
    *can_skip = p.can_skip;
    return unmasked;
}

static void peel_map(Rewriter *r, Stmt *stmt) {
    Exprs *x = r->x;
    Expr *can_skip = expr_bool(x, true);
    Expr *unmasked = stmt->kind == STMT_MAP && !is_seldom_run(stmt) ? unmasked_value(x, stmt, &can_skip) : NULL;
    if (unmasked && unmasked != stmt->map.value && is_in_loop_with_product(x, stmt)) {
        r->purpose = "the iterations that need a mask";
        Tensor *result = declare_registers(r, unmasked->type, SHAPE(stmt->map.tile));
        add_map(r, result, unmasked);
        Rewriter rare = emitting_into(r, &add_if(r, expr_unary(x, EXPR_NOT, can_skip))->body);
        add_map(&rare, result, masked_from(x, stmt->map.value, unmasked, element_of(x, result)));
        stmt->map.value = element_of(x, result);
    }
    keep(r, stmt);
}

void peel_masks(Build *build) {
    if (!build->schedule.knobs[KNOB_PEEL]) return;
    rewrite_kernel(build, peel_map, NULL);
}
