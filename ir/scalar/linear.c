// Sums, products, quotients and remainders of indices.
//
// A layout splits an index into digits and sums them again with other weights. The rules here undo each other exactly:
// a quotient or remainder is taken term by term wherever no carry can cross it, and neighbouring digits of one number
// are joined again. So a chain of layouts comes out as one short sum, and two routes to one address meet.
#include "ir/scalar/integer.h"
#include "ir/scalar/store.h"

#include <assert.h>
#include <string.h>

enum { MAX_TERMS = 48 };

// Terms are in the order of expr_precedes, and none is a sum or a constant, unless a longer sum had to be folded into
// one.
typedef struct Linear {
    int64_t constant;
    int count;
    Expr *terms[MAX_TERMS];
    int64_t factors[MAX_TERMS];
} Linear;

typedef struct Bounds {
    int64_t low, high;
} Bounds;
static const Bounds ANY = {INT64_MIN, INT64_MAX};

static void start(Linear *sum, int64_t constant) {
    sum->constant = constant;
    sum->count = 0;
}

static void remove_term(Linear *sum, int at) {
    size_t later = (size_t)(--sum->count - at);
    memmove((void *)(sum->terms + at), (const void *)(sum->terms + at + 1), later * sizeof(Expr *));
    memmove(sum->factors + at, sum->factors + at + 1, later * sizeof(int64_t));
}

static Bounds bounds_of(const Linear *sum) {
    Bounds total = {sum->constant, sum->constant};
    for (int i = 0; i < sum->count; i++) {
        int64_t a, b;
        if (!is_bounded(sum->terms[i]) || __builtin_mul_overflow(sum->terms[i]->low, sum->factors[i], &a) ||
            __builtin_mul_overflow(sum->terms[i]->high, sum->factors[i], &b) ||
            __builtin_add_overflow(total.low, smaller(a, b), &total.low) ||
            __builtin_add_overflow(total.high, larger(a, b), &total.high))
            return ANY;
    }
    return total;
}

static int64_t product_multiple(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? common_divisor(a, 0) : common_divisor(product, 0);
}

// Only powers of two still divide a value that has wrapped round.
static int64_t multiple_within(Bounds bounds, int64_t multiple) {
    return bounds.low == INT64_MIN || bounds.high == INT64_MAX ? multiple & -multiple : multiple;
}

static Expr *intern_sum(Exprs *x, Linear *sum) {
    if (sum->count == 0) return expr_int(x, sum->constant);
    if (sum->count == 1 && sum->factors[0] == 1 && sum->constant == 0) return sum->terms[0];
    Bounds bounds = bounds_of(sum);
    int64_t multiple = sum->constant;
    for (int i = 0; i < sum->count && multiple != 1; i++)
        multiple = common_divisor(multiple, product_multiple(sum->factors[i], sum->terms[i]->multiple));
    return expr_intern(x, &(struct Expr){.op = EXPR_SUM,
                                         .type = TYPE_S64,
                                         .value = sum->constant,
                                         .operand_count = sum->count,
                                         .operands = sum->terms,
                                         .factors = sum->factors,
                                         .low = bounds.low,
                                         .high = bounds.high,
                                         .multiple = multiple_within(bounds, multiple)});
}

static void add_term(Exprs *x, Linear *sum, Expr *term, int64_t factor);

// Folds terms into one. Those with coordinates stay outside it if they are few, so that a change of coordinates need
// not rebuild it.
static void make_room(Exprs *x, Linear *sum) {
    Linear folded, kept;
    start(&folded, sum->constant);
    start(&kept, 0);
    for (int i = 0; i < sum->count; i++) {
        bool stays = sum->terms[i]->uses & USES_COORD && kept.count < MAX_TERMS / 2;
        add_term(x, stays ? &kept : &folded, sum->terms[i], sum->factors[i]);
    }
    Expr *whole = intern_sum(x, &folded);
    add_term(x, &kept, expr_bounded_node(x, EXPR_ASSUME, whole, NULL, whole->low, whole->high, whole->multiple), 1);
    *sum = kept;
}

static void add_term(Exprs *x, Linear *sum, Expr *term, int64_t factor) {
    if (factor == 0) return;
    if (sum->count == MAX_TERMS) make_room(x, sum);
    int at = sum->count;
    while (at > 0 && (sum->terms[at - 1] == term || expr_precedes(term, sum->terms[at - 1]))) at--;
    if (at < sum->count && sum->terms[at] == term) {
        sum->factors[at] = wrapping_add(sum->factors[at], factor);
        if (sum->factors[at] == 0) remove_term(sum, at);
        return;
    }
    for (int i = sum->count++; i > at; i--) {
        sum->terms[i] = sum->terms[i - 1];
        sum->factors[i] = sum->factors[i - 1];
    }
    sum->terms[at] = term;
    sum->factors[at] = factor;
}

static void add(Exprs *x, Linear *sum, Expr *a, int64_t factor) {
    sum->constant = wrapping_add(sum->constant, wrapping_multiply(expr_constant_part(a), factor));
    if (a->op == EXPR_SUM)
        for (int i = 0; i < a->operand_count; i++)
            add_term(x, sum, a->operands[i], wrapping_multiply(a->factors[i], factor));
    else if (a->op != EXPR_CONST)
        add_term(x, sum, a, factor);
}

// number / place % radix, where a radix of 0 keeps all the upper digits.
typedef struct Digit {
    Expr *number;
    int64_t place, radix;
} Digit;

static bool has_constant_divisor(Expr *a, ExprOp op) {
    return a->op == op && expr_is_const(a->operands[1]) && a->operands[1]->value > 0;
}

static Digit as_digit(Expr *a) {
    Digit digit = {a, 1, 0};
    if (has_constant_divisor(a, EXPR_MOD)) digit = (Digit){a->operands[0], 1, a->operands[1]->value};
    if (has_constant_divisor(digit.number, EXPR_DIV))
        digit = (Digit){digit.number->operands[0], digit.number->operands[1]->value, digit.radix};
    return digit;
}

static bool join_digits(Exprs *x, Linear *sum) {
    for (int i = 0; i < sum->count; i++) {
        if (!has_constant_divisor(sum->terms[i], EXPR_MOD)) continue;
        Digit low = as_digit(sum->terms[i]);
        int64_t factor = sum->factors[i], upper_factor, upper_place, radix;
        if (__builtin_mul_overflow(factor, low.radix, &upper_factor) ||
            __builtin_mul_overflow(low.place, low.radix, &upper_place))
            continue;
        for (int j = 0; j < sum->count; j++) {
            if (sum->factors[j] != upper_factor) continue;
            Digit high = as_digit(sum->terms[j]);
            if (high.number != low.number || high.place != upper_place ||
                __builtin_mul_overflow(low.radix, high.radix, &radix))
                continue;
            remove_term(sum, (int)larger(i, j));
            remove_term(sum, (int)smaller(i, j));
            Expr *joined = expr_div(x, low.number, low.place);
            add(x, sum, radix ? expr_mod(x, joined, radix) : joined, factor);
            return true;
        }
    }
    return false;
}

static Expr *finish(Exprs *x, Linear *sum) {
    while (sum->count > 1 && join_digits(x, sum)) {
    }
    return intern_sum(x, sum);
}

Expr *index_sum(Exprs *x, int64_t value, int count, Expr *const *operands, const int64_t *factors) {
    Linear sum;
    start(&sum, value);
    for (int i = 0; i < count; i++) add(x, &sum, operands[i], factors[i]);
    return finish(x, &sum);
}

Expr *expr_add_scaled(Exprs *x, Expr *a, Expr *b, int64_t factor) {
    if (factor == 0 || expr_is(b, 0)) return a;
    return index_sum(x, 0, 2, (Expr *[]){a, b}, (int64_t[]){1, factor});
}

Expr *expr_add(Exprs *x, Expr *a, Expr *b) {
    return expr_is(a, 0) ? b : expr_add_scaled(x, a, b, 1);
}

Expr *expr_sub(Exprs *x, Expr *a, Expr *b) {
    return expr_add_scaled(x, a, b, -1);
}

Expr *expr_offset(Exprs *x, Expr *a, int64_t constant) {
    if (constant == 0) return a;
    Linear sum;
    start(&sum, constant);
    add(x, &sum, a, 1);
    return intern_sum(x, &sum);
}

Expr *expr_scale(Exprs *x, Expr *a, int64_t factor) {
    return factor == 1 ? a : index_sum(x, 0, 1, &a, &factor);
}

Expr *expr_variable_part(Exprs *x, Expr *a) {
    return expr_offset(x, a, wrapping_multiply(expr_constant_part(a), -1));
}

// The variable part of `a` is the result times *factor.
static Expr *primitive_part(Exprs *x, Expr *a, int64_t *factor) {
    Linear sum;
    start(&sum, 0);
    add(x, &sum, a, 1);
    sum.constant = *factor = 0;
    for (int i = 0; i < sum.count; i++) *factor = common_divisor(*factor, sum.factors[i]);
    assert(*factor > 0 || sum.count == 0); // no term has the factor 0
    for (int i = 0; i < sum.count; i++) sum.factors[i] /= *factor;
    return intern_sum(x, &sum);
}

// Constant parts are multiplied out, so that the rows of a tile are one product plus multiples of the pitch.
Expr *index_multiply(Exprs *x, Expr *a, Expr *b) {
    if (expr_is_const(a)) return expr_scale(x, b, a->value);
    if (expr_is_const(b)) return expr_scale(x, a, b->value);
    int64_t a_factor, b_factor;
    Expr *p = primitive_part(x, a, &a_factor), *q = primitive_part(x, b, &b_factor);
    int64_t corners[4];
    Bounds bounds = ANY;
    if (is_bounded(p) && is_bounded(q) && !__builtin_mul_overflow(p->low, q->low, corners) &&
        !__builtin_mul_overflow(p->low, q->high, corners + 1) &&
        !__builtin_mul_overflow(p->high, q->low, corners + 2) && !__builtin_mul_overflow(p->high, q->high, corners + 3))
        bounds = (Bounds){smaller(smaller(corners[0], corners[1]), smaller(corners[2], corners[3])),
                          larger(larger(corners[0], corners[1]), larger(corners[2], corners[3]))};
    Expr *product = expr_bounded_node(x, EXPR_MUL, expr_precedes(p, q) ? p : q, expr_precedes(p, q) ? q : p, bounds.low,
                                      bounds.high, multiple_within(bounds, product_multiple(p->multiple, q->multiple)));
    return index_sum(x, 0, 3, (Expr *[]){product, b, p},
                     (int64_t[]){wrapping_multiply(a_factor, b_factor), expr_constant_part(a),
                                 wrapping_multiply(expr_constant_part(b), a_factor)});
}

// a = whole * divisor + rest, where `whole` takes the terms whose factors the divisor divides.
static void separate(Exprs *x, Expr *a, int64_t divisor, Linear *whole, Linear *rest) {
    start(rest, 0);
    add(x, rest, a, 1);
    start(whole, quotient_floor(rest->constant, divisor));
    rest->constant = remainder_floor(rest->constant, divisor);
    for (int i = 0; i < rest->count;) {
        if (remainder_floor(rest->factors[i], divisor) == 0) {
            add_term(x, whole, rest->terms[i], rest->factors[i] / divisor);
            remove_term(rest, i);
        } else {
            i++;
        }
    }
}

// Finds the largest unit that divides `divisor` for which sum = upper + lower, with `upper` a multiple of the unit
// and `lower` in 0..unit. No carry leaves `lower` then. Returns 1 if there is none.
static int64_t split_below(Exprs *x, const Linear *sum, int64_t divisor, Linear *upper, Linear *lower) {
    assert(sum->count >= 0);
    int64_t best = 1, multiples[MAX_TERMS];
    for (int i = 0; i < sum->count; i++) multiples[i] = product_multiple(sum->factors[i], sum->terms[i]->multiple);
    for (int pass = 0; pass <= sum->count; pass++) {
        bool last = pass == sum->count;
        int64_t unit = last ? best : common_divisor(divisor, multiples[pass]);
        if (!last && unit <= best) continue;
        start(lower, remainder_floor(sum->constant, unit));
        start(upper, sum->constant - lower->constant);
        for (int i = 0; i < sum->count; i++)
            add_term(x, remainder_floor(multiples[i], unit) ? lower : upper, sum->terms[i], sum->factors[i]);
        Bounds bounds = bounds_of(lower);
        if (bounds.low >= 0 && bounds.high < unit) best = unit;
    }
    return best;
}

// Divides the sum by what it shares with `divisor`, and returns that.
static int64_t cancel(Linear *sum, int64_t divisor) {
    int64_t shared = common_divisor(divisor, sum->constant);
    for (int i = 0; i < sum->count; i++) shared = common_divisor(shared, sum->factors[i]);
    assert(shared > 0);
    sum->constant /= shared;
    for (int i = 0; i < sum->count; i++) sum->factors[i] /= shared;
    return shared;
}

static Expr *plain_quotient(Exprs *x, Expr *a, int64_t divisor) {
    int64_t both;
    if (has_constant_divisor(a, EXPR_DIV) && !__builtin_mul_overflow(a->operands[1]->value, divisor, &both))
        return expr_div(x, a->operands[0], both);
    if (has_constant_divisor(a, EXPR_MOD) && a->operands[1]->value % divisor == 0)
        return expr_mod(x, expr_div(x, a->operands[0], divisor), a->operands[1]->value / divisor);
    return expr_bounded_node(x, EXPR_DIV, a, expr_int(x, divisor), quotient_floor(a->low, divisor),
                             quotient_floor(a->high, divisor),
                             expr_is_multiple(a, divisor) ? a->multiple / divisor : 1);
}

Expr *expr_div(Exprs *x, Expr *a, int64_t divisor) {
    if (divisor == 1) return a;
    int64_t least = quotient_floor(a->low, divisor);
    if (least == quotient_floor(a->high, divisor)) return expr_int(x, least);
    if (a->op != EXPR_SUM || !expr_is_far_from_wrapping(a) || divisor > INT64_MAX / 4)
        return plain_quotient(x, a, divisor);
    Linear whole, rest, upper, lower;
    separate(x, a, divisor, &whole, &rest);
    split_below(x, &rest, divisor, &upper, &lower);
    int64_t left = divisor / cancel(&upper, divisor);
    Expr *dividend = intern_sum(x, &upper);
    if (!is_bounded(dividend)) return plain_quotient(x, a, divisor);
    add(x, &whole, dividend == a ? plain_quotient(x, a, divisor) : expr_div(x, dividend, left), 1);
    return finish(x, &whole);
}

static Expr *plain_remainder(Exprs *x, Expr *a, int64_t divisor) {
    if (has_constant_divisor(a, EXPR_MOD) && a->operands[1]->value % divisor == 0)
        return expr_mod(x, a->operands[0], divisor);
    int64_t multiple = common_divisor(a->multiple, divisor);
    return expr_bounded_node(x, EXPR_MOD, a, expr_int(x, divisor), 0, divisor - multiple, multiple);
}

// The same remainder, with the factors of symbols reduced. Rows 4 and 12 pitches on are then seen to be aligned alike.
static Expr *with_small_pitches(Exprs *x, Expr *a, int64_t divisor) {
    if (!is_power_of_two(divisor)) return a;
    Linear sum;
    start(&sum, 0);
    add(x, &sum, a, 1);
    for (int i = 0; i < sum.count; i++)
        if (sum.terms[i]->op == EXPR_SYMBOL && sum.factors[i] % divisor) sum.factors[i] %= divisor;
    return intern_sum(x, &sum);
}

Expr *expr_mod(Exprs *x, Expr *a, int64_t divisor) {
    if (expr_is_const(a)) return expr_int(x, remainder_floor(a->value, divisor));
    if (remainder_floor(a->multiple, divisor) == 0) return expr_int(x, 0);
    bool safe = expr_is_far_from_wrapping(a) && divisor <= INT64_MAX / 4;
    int64_t least = quotient_floor(a->low, divisor);
    if (safe && least == quotient_floor(a->high, divisor)) return expr_offset(x, a, -least * divisor);
    // Wrapping round keeps the remainder by a power of two.
    if (a->op != EXPR_SUM || !(safe || is_power_of_two(divisor))) return plain_remainder(x, a, divisor);
    Linear whole, rest, upper, lower;
    separate(x, a, divisor, &whole, &rest);
    split_below(x, &rest, divisor, &upper, &lower);
    int64_t shared = cancel(&upper, divisor);
    Expr *dividend = intern_sum(x, &upper);
    if (dividend == a || !(is_bounded(dividend) || is_power_of_two(divisor)))
        return plain_remainder(x, with_small_pitches(x, a, divisor), divisor);
    add(x, &lower, expr_mod(x, dividend, divisor / shared), shared);
    return finish(x, &lower);
}

Expr *expr_digit(Exprs *x, Expr *a, int64_t place, int64_t radix) {
    return expr_mod(x, expr_div(x, a, place), radix);
}
