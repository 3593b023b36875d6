// The math functions in f32. All but the square root are built on the hardware's approximations, without branches.
// docs/math.md states their accuracy. EXP and SIGMOID are in select_float.c, where they can see the factors of their
// argument.
#include "backend/select.h"

#include <math.h>

Node *polynomial(Graph *g, Node *x, const double *coefficients, int count) {
    Node *sum = node_real(g, x->class, coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--) sum = APPLY(g, "fma.rn.f#", sum, x, node_real(g, x->class, coefficients[i]));
    return sum;
}

Node *odd_function(Graph *g, Node *x, double threshold, Node *small, Node *large) {
    Node *is_large = node_with_real(g, "setp.ge.f#", APPLY(g, "abs.f#", x), threshold);
    return node_choose(g, is_large, APPLY(g, "copysign.f#", x, large), small);
}

static Node *real(Graph *g, double value) {
    return node_real(g, REG_B32, value);
}

// 1 - 2 / (e^2|x| + 1), which loses too much near 0.
static Node *tanh_f32(Graph *g, Node *x) {
    static const double near_zero[] = {1, -0.3333331108, 0.1333047649, -0.05338711064, 0.01798874441};
    Node *small = APPLY(g, "mul.f32", x, polynomial(g, APPLY(g, "mul.f32", x, x), near_zero, COUNT_OF(near_zero)));
    Node *power = math_f32(g, EXPR_EXP2, node_with_real(g, "mul.f32", APPLY(g, "abs.f32", x), 2 * M_LOG2E));
    Node *reciprocal = APPLY(g, "rcp.approx.ftz.f32", node_with_real(g, "add.f32", power, 1));
    return odd_function(g, x, 0.5, small, APPLY(g, "fma.rn.f32", reciprocal, real(g, -2), real(g, 1)));
}

// Away from 0, 1 - erf(x) is 2 to the power of a polynomial, fitted up to 4, where it is lost in rounding.
static Node *erf_f32(Graph *g, Node *x) {
    static const double series[] = {M_2_SQRTPI, -M_2_SQRTPI / 3, M_2_SQRTPI / 10, -M_2_SQRTPI / 42};
    static const double exponent[] = {-1.627953532,  -0.9179707048,   -0.1501655546,
                                      0.03139420084, -0.003905716115, 0.0001850694691};
    Node *small = APPLY(g, "mul.f32", x, polynomial(g, APPLY(g, "mul.f32", x, x), series, COUNT_OF(series)));
    Node *a = node_with_real(g, "min.f32", APPLY(g, "abs.f32", x), 4);
    Node *rest = math_f32(g, EXPR_EXP2, APPLY(g, "mul.f32", a, polynomial(g, a, exponent, COUNT_OF(exponent))));
    return odd_function(g, x, 0.25, small, APPLY(g, "sub.f32", real(g, 1), rest));
}

// The instructions are accurate only within one turn. The constants are the leading and the next bits of 2 pi.
static Node *within_one_turn(Graph *g, Node *x) {
    Node *turns = APPLY(g, "cvt.rni.f32.f32", node_with_real(g, "mul.f32", x, M_1_PI / 2));
    Node *rest = APPLY(g, "fma.rn.f32", turns, real(g, -0x1.921fb6p+2), x);
    return APPLY(g, "fma.rn.f32", turns, real(g, 0x1.777a5cp-23), rest);
}

Node *math_f32(Graph *g, ExprOp op, Node *x) {
    switch (op) {
    case EXPR_EXP2: return APPLY(g, "ex2.approx.ftz.f32", x);
    case EXPR_LOG: return node_with_real(g, "mul.f32", math_f32(g, EXPR_LOG2, x), M_LN2);
    case EXPR_LOG2: return APPLY(g, "lg2.approx.f32", x);
    case EXPR_SQRT: return APPLY(g, "sqrt.rn.f32", x);
    case EXPR_RSQRT: return APPLY(g, "rsqrt.approx.f32", x);
    case EXPR_TANH: return tanh_f32(g, x);
    case EXPR_ERF: return erf_f32(g, x);
    default: return APPLY(g, op == EXPR_SIN ? "sin.approx.f32" : "cos.approx.f32", within_one_turn(g, x));
    }
}
