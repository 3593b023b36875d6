// Keeps a view's mask short. Each slice adds its edges, and each later view must restate all those that depend on
// coordinates. So once there are many, `c < a && c < b` becomes `c < min(a, b)`, whose right side never changes again.
#include "ir/fold/folder.h"

enum { FEW_EDGES = 24 };
static const unsigned VARIES = USES_COORD | USES_ELEMENT;

// `varying < limit`; with no limit, `varying` is itself a condition.
typedef struct Edge {
    Expr *varying, *limit;
} Edge;

typedef struct Conditions {
    VEC(Expr *) varying, fixed;
} Conditions;

static void gather(Folder *f, Expr *mask, Conditions *conditions) {
    f->ctx->effort++;
    if (!(mask->uses & VARIES))
        PUSH(f->ctx, conditions->fixed, mask);
    else if (mask->op != EXPR_AND)
        PUSH(f->ctx, conditions->varying, mask);
    else
        for (int i = 0; i < mask->operand_count; i++) gather(f, mask->operands[i], conditions);
}

static Edge edge_of(Exprs *x, Expr *condition) {
    Edge whole = {condition, NULL};
    if (condition->op != EXPR_LT) return whole;
    Expr *left = condition->operands[0], *right = condition->operands[1];
    if (left->type != TYPE_S64 || !expr_is_const(right)) return whole;
    Edge edge = {left, right};
    for (int i = 0; left->op == EXPR_SUM && i < left->operand_count; i++) {
        if (left->operands[i]->uses & VARIES) continue;
        edge.varying = expr_add_scaled(x, edge.varying, left->operands[i], -left->factors[i]);
        edge.limit = expr_add_scaled(x, edge.limit, left->operands[i], -left->factors[i]);
    }
    return expr_is_far_from_wrapping(edge.varying) && expr_is_far_from_wrapping(edge.limit) ? edge : whole;
}

Expr *merge_edges(Folder *f, Expr *mask) {
    Exprs *x = f->x;
    Conditions conditions = {0};
    gather(f, mask, &conditions);
    if (conditions.varying.count <= FEW_EDGES) return mask;
    VEC(Edge) edges = {0};
    FOR_EACH (condition, conditions.varying) {
        Edge edge = edge_of(x, *condition), *alike = NULL;
        FOR_EACH (earlier, edges)
            if (earlier->varying == edge.varying) alike = earlier;
        if (!alike) PUSH(f->ctx, edges, edge);
        if (alike && edge.limit) alike->limit = expr_binary(x, EXPR_MIN, alike->limit, edge.limit);
        f->ctx->effort += edges.count / 8;
    }
    if (edges.count == conditions.varying.count) return mask;
    mask = expr_bool(x, true);
    FOR_EACH (condition, conditions.fixed) mask = expr_and(x, mask, *condition);
    FOR_EACH (edge, edges)
        mask = expr_and(x, mask, edge->limit ? expr_binary(x, EXPR_LT, edge->varying, edge->limit) : edge->varying);
    return mask;
}
