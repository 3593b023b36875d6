// Lowers exp(fma(a, factor, offset)), as `fuse_scale` writes it, to one fma and one ex2 for each element.
//
// The source subtracted two rounded numbers, which gave exactly 0 for a row's largest. An fma instead leaves their
// rounding error in the exponent, and with a huge offset that would overflow. So a thread that has a large offset
// computes its powers as the source wrote them.
//
// The branch also keeps ptxas from moving a later wait for a wgmma above the powers, which would end their overlap.
#include "ir/lower/lowering.h"

#include <math.h>

static const double LARGEST_FUSED_OFFSET = 256;

static Expr *has_large_offset(Evaluator *e, Expr *offset) {
    Exprs *x = e->l->x;
    ExprList seen = {0};
    Expr *largest = NULL;
    for (int i = 0; i < e->share->value_count; i++) {
        Expr *size = expr_unary(x, EXPR_ABS, evaluate_at(e, offset, i));
        if (expr_list_has(&seen, size)) continue;
        PUSH(x->ctx, seen, size);
        largest = largest ? expr_binary(x, EXPR_MAX, largest, size) : size;
    }
    return expr_binary(x, EXPR_LT, expr_real(x, TYPE_F32, LARGEST_FUSED_OFFSET), largest);
}

static void put_values(Evaluator *e, Expr *value, Expr **variables) {
    for (int i = 0; i < e->share->value_count; i++) put_move(e->l, variables[i], evaluate_at(e, value, i));
}

void lower_scaled_power(Evaluator *e, Expr *power, Expr **values) {
    Lowering *l = e->l;
    Exprs *x = l->x;
    Expr *const *parts = power->operands[0]->operands;
    Expr *scores = parts[0], *factor = parts[1], *offset = parts[2];
    Expr *rounded = expr_asm(x, TYPE_F32, "mul.rn.f32 $0, $1, $2", OPERANDS(scores, factor));
    Expr *to_base_two = expr_real(x, TYPE_F32, power->op == EXPR_EXP ? M_LOG2E : 1);
    Expr *exponent = expr_fma(x, scores, expr_binary(x, EXPR_MUL, factor, to_base_two),
                              expr_binary(x, EXPR_MUL, offset, to_base_two));
    for (int i = 0; i < e->share->value_count; i++) values[i] = expr_var(x, TYPE_F32, USES_THREAD);

    Code *outer = open_if(l, has_large_offset(e, offset), false);
    put_values(e, expr_unary(x, power->op, expr_binary(x, EXPR_ADD, rounded, offset)), values);
    open_else(l, outer);
    put_values(e, expr_unary(x, EXPR_EXP2, exponent), values);
    l->out = outer;
}
