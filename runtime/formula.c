// Evaluates header formulas in 64 bits, with flooring division and every overflow noticed.
#include "runtime/formula.h"

static int64_t undefined(Symbols *symbols) {
    symbols->undefined = true;
    return 0;
}

static int64_t divide(int64_t a, int64_t b, bool want_remainder, Symbols *symbols) {
    if (b > 0 && (b & (b - 1)) == 0) return want_remainder ? a & (b - 1) : a >> __builtin_ctzll((uint64_t)b);
    if (b == 0 || (a == INT64_MIN && b == -1)) return undefined(symbols);
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return want_remainder ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
}

static int64_t evaluate_operation(const Formula *formula, Symbols *symbols);

static inline int64_t evaluate(const Formula *formula, Symbols *symbols) {
    if (formula->kind == FORMULA_NUMBER) return formula->value;
    if (formula->kind != FORMULA_SYMBOL) return evaluate_operation(formula, symbols);
    if (symbols->known[formula->value]) return symbols->values[formula->value];
    symbols->missing = (int)formula->value;
    return 1;
}

static int64_t evaluate_operation(const Formula *formula, Symbols *symbols) {
    if (formula->kind == FORMULA_LET) {
        symbols->undefined |= symbols->lets[formula->value].undefined;
        return symbols->lets[formula->value].value;
    }
    if (formula->kind == FORMULA_CHOOSE)
        return evaluate(evaluate(formula->condition, symbols) ? formula->left : formula->right, symbols);
    int64_t a = evaluate(formula->left, symbols), result;
    if (formula->kind == (a ? FORMULA_OR : FORMULA_AND)) return a != 0;
    int64_t b = evaluate(formula->right, symbols);
    switch (formula->kind) {
    case FORMULA_BIT_OR: return a | b;
    case FORMULA_BIT_XOR: return a ^ b;
    case FORMULA_BIT_AND: return a & b;
    case FORMULA_EQUAL: return a == b;
    case FORMULA_NOT_EQUAL: return a != b;
    case FORMULA_LESS: return a < b;
    case FORMULA_LESS_EQUAL: return a <= b;
    case FORMULA_GREATER: return a > b;
    case FORMULA_GREATER_EQUAL: return a >= b;
    case FORMULA_SHIFT_LEFT:
        return b < 0 || b > 63 || __builtin_mul_overflow(a, UINT64_C(1) << b, &result) ? undefined(symbols) : result;
    case FORMULA_SHIFT_RIGHT: return b < 0 || b > 63 ? undefined(symbols) : a >> b;
    case FORMULA_ADD: return __builtin_add_overflow(a, b, &result) ? undefined(symbols) : result;
    case FORMULA_SUBTRACT: return __builtin_sub_overflow(a, b, &result) ? undefined(symbols) : result;
    case FORMULA_MULTIPLY: return __builtin_mul_overflow(a, b, &result) ? undefined(symbols) : result;
    case FORMULA_DIVIDE: return divide(a, b, false, symbols);
    case FORMULA_REMAINDER: return divide(a, b, true, symbols);
    case FORMULA_MIN: return a < b ? a : b;
    case FORMULA_MAX: return a > b ? a : b;
    default: return b != 0; // && and ||, when the left side did not decide
    }
}

int64_t formula_evaluate(const Formula *formula, Symbols *symbols) {
    return evaluate(formula, symbols);
}
