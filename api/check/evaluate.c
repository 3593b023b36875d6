// Evaluates a formula at one element, with a running bound on the error. Single operations take the worst case. The
// errors of a sum's terms are taken to be partly independent, so its bound grows like a root and not like the length.
// Arithmetic on small whole numbers is exact in any order, and has no error.
#include <inttypes.h>
#include <math.h>

#include "api/check/formula.h"
#include "runtime/element.h"

enum { STEP_LIMIT_BITS = 28, PRODUCTS_IN_A_GROUP = 8 };
static const double LONG_SUM = 0x1p-9; // a sum's length times its unit

_Static_assert(TYPE_F64 + 1 == (int)TL_F64 && TYPE_BOOL + 1 == (int)TL_BOOL, "the two lists of types are in one order");
static TlType stored_type(Type type) {
    return (TlType)(type + 1);
}

static double negate(double x) {
    return -x;
}

static double rsqrt_f64(double x) {
    return 1 / sqrt(x);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// The errors cover those of docs/math.md.
const MathFunction math_functions[] = {
    {"-", negate, 0, 0, 0},
    {"abs", fabs, 0, 0, 0},
    {"floor", floor, 0, 0, 0},
    {"ceil", ceil, 0, 0, 0},
    {"round", rint, 0, 0, 0},
    {"exp", exp, 0x1p-21, 0, 0x1p-22},
    {"exp2", exp2, 0x1p-21, 0, 0},
    {"log", log, 0x1p-20, 0x1p-21, 0},
    {"log2", log2, 0x1p-20, 0x1p-21, 0},
    {"sqrt", sqrt, 0x1p-21, 0, 0},
    {"rsqrt", rsqrt_f64, 0x1p-21, 0, 0},
    {"tanh", tanh, 0x1p-19, 0, 0},
    {"sigmoid", sigmoid, 0x1p-19, 0, 0x1p-22},
    {"erf", erf, 0x1p-18, 0, 0},
    {"sin", sin, 0x1p-21, 0x1p-19, 0},
    {"cos", cos, 0x1p-21, 0x1p-19, 0},
    {0},
};

static int64_t wrapped(Type type, uint64_t bits) {
    int unused = 64 - type_bits(type);
    return type_is_signed(type) ? (int64_t)(bits << unused) >> unused : (int64_t)(bits << unused >> unused);
}

static Number number_of_bits(Type type, uint64_t bits) {
    if (type_is_float(type)) return (Number){.real = element_decode(stored_type(type), bits)};
    return (Number){.integer = wrapped(type, bits)};
}

uint64_t bits_of_number(Type type, Number number) {
    if (type_is_float(type)) return element_encode(stored_type(type), number.real);
    return (uint64_t)number.integer & UINT64_MAX >> (64 - type_bits(type));
}

double real_of_number(Type type, Number number) {
    return type_is_float(type) ? number.real
           : type == TYPE_U64  ? (double)(uint64_t)number.integer
                               : (double)number.integer;
}

double round_to_type(Type type, double value) {
    double largest = type == TYPE_E4M3 ? 448 : type == TYPE_E5M2 ? 57344 : INFINITY; // fp8 saturates
    if (fabs(value) > largest) value = copysign(largest, value);
    return element_decode(stored_type(type), element_encode(stored_type(type), value));
}

Number array_element(const Array *array, int64_t offset) {
    const void *data = array->tensor.data;
    if (array->decoded)
        return (Number){.real = array->decoded[type_bits(array->type) == 8 ? ((const uint8_t *)data)[offset]
                                                                           : ((const uint16_t *)data)[offset]]};
    if (array->type == TYPE_F32) return (Number){.real = ((const float *)data)[offset]};
    return number_of_bits(array->type, element_load(array->tensor.type, data, offset));
}

static Number evaluate(Formulas *formulas, const Node *node, int64_t *frame);

static inline int64_t evaluate_subscript(Formulas *formulas, const Node *node, int64_t *frame) {
    return node->kind == NODE_INDEX ? frame[node->slot] : evaluate(formulas, node, frame).integer;
}

static Number evaluate_element(Formulas *formulas, const Node *node, int64_t *frame) {
    const TlArgument *tensor = &node->array->tensor;
    int64_t offset = 0;
    for (int mode = 0; mode < node->count; mode++) {
        int64_t at = evaluate_subscript(formulas, node->operands[mode], frame);
        if (at < 0 || at >= tensor->shape[mode])
            fail_at(formulas->ctx, node->span, "mode %d of %s has the extent %" PRId64 ", but is read at %" PRId64,
                    mode, node->array->name, tensor->shape[mode], at);
        offset += at * tensor->strides[mode];
    }
    return array_element(node->array, offset);
}

static Number evaluate_call(Formulas *formulas, const Node *node, int64_t *frame) {
    int64_t inner[MAX_INDICES] = {0};
    for (int i = 0; i < node->count; i++) inner[i] = evaluate_subscript(formulas, node->operands[i], frame);
    return evaluate(formulas, node->callee, inner);
}

// The last index is added unmixed, so that the values along a row never evict each other.
static Number evaluate_memo(Formulas *formulas, const Node *node, int64_t *frame) {
    uint64_t key = (formulas->epoch + 1) << 32;
    for (uint32_t slots = node->free_slots; slots; slots &= slots - 1) {
        key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
        key = (key ^ key >> 32) + (uint64_t)frame[__builtin_ctz(slots)];
    }
    Remembered *entry = &node->memo.entries[key & node->memo.mask];
    if (entry->key != key) *entry = (Remembered){key, evaluate(formulas, node->operands[0], frame)};
    return entry->value;
}

static inline bool is_exact_whole(Number x, Precision precision) {
    return x.error == 0 && fabs(x.real) * precision.unit <= 1 && x.real == (double)(int64_t)x.real;
}

// No rounding changes an infinity or a NaN, and a NaN in a bound comes from an unbounded error times zero.
static inline Number bounded(double value, double error) {
    return (Number){.real = value, .error = !isfinite(value) ? 0 : isnan(error) ? INFINITY : error};
}

static inline Number maybe_rounded(Number x, Precision precision) {
    return bounded(x.real, x.error + precision.unit * fabs(x.real) + precision.tiny);
}

static inline Number real_arithmetic(NodeKind kind, Number a, Number b, Precision precision) {
    double x = a.real, y = b.real, value, carried, size;
    switch (kind) {
    case NODE_MIN:
    case NODE_MAX: return bounded(kind == NODE_MIN ? fmin(x, y) : fmax(x, y), fmax(a.error, b.error));
    case NODE_MULTIPLY:
        value = x * y, size = fabs(value);
        carried = fabs(x) * b.error + fabs(y) * a.error + a.error * b.error;
        break;
    case NODE_DIVIDE: // may be done by a reciprocal
        value = x / y, size = 3 * fabs(value);
        carried = fabs(y) > b.error ? (a.error + fabs(value) * b.error) / (fabs(y) - b.error) : INFINITY;
        break;
    default: // by the operands' sizes, since a kernel may regroup them
        value = kind == NODE_ADD ? x + y : x - y, size = fabs(x) + fabs(y);
        carried = a.error + b.error;
    }
    if (kind != NODE_DIVIDE && is_exact_whole(a, precision) && is_exact_whole(b, precision) &&
        size * precision.unit <= 1)
        return (Number){.real = value};
    return bounded(value, carried + precision.unit * size + precision.tiny);
}

static int64_t divide(Formulas *formulas, const Node *node, NodeKind kind, int64_t x, int64_t y) {
    if (y == 0) fail_at(formulas->ctx, node->span, "this divides by zero");
    if (node->type == TYPE_U64)
        return (int64_t)(kind == NODE_DIVIDE ? (uint64_t)x / (uint64_t)y : (uint64_t)x % (uint64_t)y);
    if (y == -1) return kind == NODE_DIVIDE ? (int64_t)(0 - (uint64_t)x) : 0;
    bool overshot = x % y != 0 && (x < 0) != (y < 0);
    return kind == NODE_DIVIDE ? x / y - overshot : x % y + (overshot ? y : 0);
}

static bool is_less(bool is_unsigned, int64_t x, int64_t y) {
    return is_unsigned ? (uint64_t)x < (uint64_t)y : x < y;
}

// An integer has an error only if it was rounded from a float.
static Number integer_arithmetic(Formulas *formulas, const Node *node, NodeKind kind, Number a, Number b) {
    uint64_t x = (uint64_t)a.integer, y = (uint64_t)b.integer, value;
    bool is_unsigned = node->type == TYPE_U64;
    double error = a.error + b.error;
    switch (kind) {
    case NODE_ADD: value = x + y; break;
    case NODE_SUBTRACT: value = x - y; break;
    case NODE_MULTIPLY:
        value = x * y;
        if (error > 0) error = (fabs((double)a.integer) + a.error) * b.error + fabs((double)b.integer) * a.error;
        break;
    case NODE_MIN:
    case NODE_MAX:
        value = is_less(is_unsigned, a.integer, b.integer) == (kind == NODE_MIN) ? x : y;
        error = fmax(a.error, b.error);
        break;
    case NODE_SHIFT_LEFT: value = y < 64 ? x << y : 0; break;
    case NODE_SHIFT_RIGHT:
        value = is_unsigned ? (y < 64 ? x >> y : 0) : (uint64_t)(a.integer >> (y < 64 ? y : 63));
        break;
    case NODE_AND: value = x & y; break;
    case NODE_OR: value = x | y; break;
    case NODE_XOR: value = x ^ y; break;
    default: value = (uint64_t)divide(formulas, node, kind, a.integer, b.integer);
    }
    return (Number){.integer = (int64_t)value, .error = isnan(error) ? INFINITY : error};
}

// An error of 1 says that a kernel may decide either way.
static Number compare(const Node *node, Number a, Number b) {
    Type left = node->operands[0]->type, right = node->operands[1]->type;
    bool is_real = node->operands[0]->is_real, equal = is_real ? a.real == b.real : a.integer == b.integer;
    bool less = is_real ? a.real < b.real : is_less(left == TYPE_U64 || right == TYPE_U64, a.integer, b.integer);
    bool outcomes[] = {less, less || equal, equal, !equal};
    double error = a.error + b.error;
    bool is_close = error > 0 && fabs(real_of_number(left, a) - real_of_number(right, b)) <= error;
    return (Number){.integer = outcomes[node->kind - NODE_LESS], .error = is_close};
}

static Number sum_reals(Formulas *formulas, const Node *node, int64_t *frame, int64_t low, int64_t high) {
    Precision precision = node->precision;
    double total = 0, peak = 0, size = 0, squares = 0, errors = 0, error_squares = 0, aligned_errors = 0;
    double signs = 0, imbalance = 0; // how far the terms of one sign have outnumbered those of the other
    bool is_whole = true;
    for (int64_t index = low; index < high; index++) {
        frame[node->slot] = index;
        Number term = evaluate(formulas, node->operands[0], frame);
        total += term.real;
        if (fabs(total) > peak) peak = fabs(total);
        signs += (term.real > 0) - (term.real < 0);
        if (fabs(signs) > imbalance) imbalance = fabs(signs);
        size += fabs(term.real);
        squares += term.real * term.real;
        errors += term.error;
        error_squares += term.error * term.error;
        aligned_errors += copysign(term.error, term.real); // the part that an error common to all terms would give
        is_whole = is_whole && is_exact_whole(term, precision);
    }
    double count = (double)(high - low), partial = fmax(peak, sqrt(squares));
    if (count * precision.unit > LONG_SUM) formulas->has_long_sum = true;
    if (is_whole && 4 * partial * precision.unit < 1) return (Number){.real = total};
    double carried = fmin(errors, 4 * sqrt(error_squares) + fabs(aligned_errors));
    // A tensor core cuts each product off at the last bit of the sum, which cancels only between opposite signs, and
    // cuts the sum off after each group of products.
    double drift = node->has_products ? imbalance + count / PRODUCTS_IN_A_GROUP : 0;
    return bounded(total, carried + precision.unit * (size + (2 * sqrt(count) + drift) * partial));
}

static Number identity_of(const Node *node) {
    bool is_max = node->kind == NODE_MAX_OVER;
    if (node->kind == NODE_SUM_OVER) return (Number){0};
    if (node->is_real) return (Number){.real = is_max ? -INFINITY : INFINITY};
    if (node->type == TYPE_U64) return (Number){.integer = is_max ? 0 : -1};
    return (Number){.integer = is_max ? INT64_MIN : INT64_MAX};
}

static Number evaluate_reduction(Formulas *formulas, const Node *node, int64_t *frame) {
    int64_t low = evaluate(formulas, node->operands[1], frame).integer;
    int64_t high = evaluate(formulas, node->operands[2], frame).integer;
    Number result = identity_of(node);
    if (high <= low) return result;
    if ((uint64_t)high - (uint64_t)low > (uint64_t)(formulas->last_step - formulas->steps))
        fail_at(formulas->ctx, node->span, "one element needs more than the limit of 2^%d terms", STEP_LIMIT_BITS);
    formulas->steps += high - low;
    int64_t outer = frame[node->slot]; // a fn's argument may use the slot of an index of the fn
    if (node->kind == NODE_SUM_OVER && node->is_real) {
        result = sum_reals(formulas, node, frame, low, high);
    } else {
        NodeKind kind = node->kind == NODE_SUM_OVER ? NODE_ADD : node->kind == NODE_MAX_OVER ? NODE_MAX : NODE_MIN;
        for (int64_t index = low; index < high; index++) {
            frame[node->slot] = index;
            Number term = evaluate(formulas, node->operands[0], frame);
            result = node->is_real ? real_arithmetic(kind, result, term, node->precision)
                                   : integer_arithmetic(formulas, node, kind, result, term);
        }
    }
    frame[node->slot] = outer;
    return result;
}

static Number evaluate_select(Formulas *formulas, const Node *node, int64_t *frame) {
    Number condition = evaluate(formulas, node->operands[0], frame);
    Number taken = evaluate(formulas, node->operands[condition.integer ? 1 : 2], frame);
    if (condition.error == 0) return taken;
    Number other = evaluate(formulas, node->operands[condition.integer ? 2 : 1], frame);
    double gap = fabs(real_of_number(node->type, taken) - real_of_number(node->type, other));
    taken.error = fmax(taken.error, gap + other.error);
    return taken;
}

static int64_t truncated(Type type, double value) {
    if (type == TYPE_BOOL) return value != 0;
    if (isnan(value)) return 0;
    int bits = type_bits(type) - type_is_signed(type);
    double limit = ldexp(1, bits);
    if (value >= limit) return (int64_t)(UINT64_MAX >> (64 - bits));
    if (value >= 0) return (int64_t)(uint64_t)value;
    return type_is_signed(type) ? (int64_t)fmax(value, -limit) : 0;
}

static Number cast(const Node *node, Number x) {
    Type from = node->operands[0]->type, to = node->type;
    if (node->is_real) {
        double value = round_to_type(to, real_of_number(from, x));
        // Two values that differ may round in opposite directions.
        return bounded(value,
                       x.error > 0 ? x.error + 2 * (node->precision.unit * fabs(value) + node->precision.tiny) : 0);
    }
    if (!type_is_float(from))
        return (Number){.integer = to == TYPE_BOOL ? x.integer != 0 : wrapped(to, (uint64_t)x.integer),
                        .error = x.error};
    Number result = {.integer = truncated(to, x.real)};
    for (int side = -1; side <= 1 && x.error > 0; side += 2) {
        Number moved = {.integer = truncated(to, x.real + side * x.error)};
        result.error = fmax(result.error, fabs(real_of_number(to, moved) - real_of_number(to, result)));
    }
    return result;
}

static Number apply_math(const Node *node, Number x) {
    const MathFunction *function = node->function;
    double scale = node->type == TYPE_F64 ? 0x1p-28 : 1, value = function->apply(x.real), error = 0;
    if (!isfinite(x.real)) return (Number){.real = value};
    double reach = x.error + scale * function->argument_error * fabs(x.real);
    if (reach > 0)
        error = fmax(fabs(function->apply(x.real + reach) - value), fabs(function->apply(x.real - reach) - value));
    if (function->relative_error > 0)
        error += scale * (function->relative_error * fabs(value) + function->absolute_error) + node->precision.tiny;
    return bounded(value, error);
}

static Number evaluate_unary(const Node *node, Number x) {
    Type from = node->operands[0]->type;
    switch (node->kind) {
    case NODE_ROUNDED:
        x.real = real_of_number(from, x);
        return is_exact_whole(x, node->precision) ? x : maybe_rounded(x, node->precision);
    case NODE_FACTOR: return x.error > 0 ? maybe_rounded(x, node->precision) : x;
    case NODE_CAST: return cast(node, x);
    case NODE_BITCAST: return number_of_bits(node->type, bits_of_number(from, x));
    case NODE_POPCOUNT: return (Number){.integer = __builtin_popcountll(bits_of_number(from, x))};
    default: return apply_math(node, x);
    }
}

static Number evaluate(Formulas *formulas, const Node *node, int64_t *frame) {
    switch (node->kind) {
    case NODE_CONSTANT: return node->constant;
    case NODE_INDEX: return (Number){.integer = frame[node->slot]};
    case NODE_ELEMENT: return evaluate_element(formulas, node, frame);
    case NODE_CALL: return evaluate_call(formulas, node, frame);
    case NODE_MEMO: return evaluate_memo(formulas, node, frame);
    case NODE_SUM_OVER:
    case NODE_MAX_OVER:
    case NODE_MIN_OVER: return evaluate_reduction(formulas, node, frame);
    case NODE_SELECT: return evaluate_select(formulas, node, frame);
    default: break;
    }
    Number a = evaluate(formulas, node->operands[0], frame);
    if (node->count == 1) return evaluate_unary(node, a);
    Number b = evaluate(formulas, node->operands[1], frame);
    if (node->kind >= NODE_LESS) return compare(node, a, b);
    return node->is_real ? real_arithmetic(node->kind, a, b, node->precision)
                         : integer_arithmetic(formulas, node, node->kind, a, b);
}

Number evaluate_formula(Formulas *formulas, const Node *node, const int64_t *indices, int count) {
    int64_t frame[MAX_INDICES] = {0};
    for (int i = 0; i < count; i++) frame[i] = indices[i];
    formulas->last_step = formulas->steps + (INT64_C(1) << STEP_LIMIT_BITS);
    return evaluate(formulas, node, frame);
}
