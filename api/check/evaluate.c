// Evaluates a formula at one element, with a running bound on the error. Single operations take the worst case. The
// errors of a sum's terms are taken to be partly independent, so its bound grows like a root and not like the length.
// Arithmetic on small whole numbers is exact in any order, and has no error. Nor has an operation on
// the way to a decision, such as the `/` in s32(82.0 / 41), if its operands are exact and its type holds the result.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/check/formula.h"
#include "runtime/element.h"

enum { PRODUCTS_IN_A_GROUP = 8 };
static const double LITERAL_ERROR_LIMIT = 0x1p-5; // relative; a literal that loses more has underflowed

_Static_assert(TYPE_F64 + 1 == (int)TL_F64 && TYPE_E8M0 + 1 == (int)TL_E8M0, "the two lists of types are in one order");
static TlType stored_type(Type type) {
    return (TlType)(type + 1);
}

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
    double largest = type_bits(type) <= 8 ? precision_of(type).largest : INFINITY; // the narrowest floats saturate
    if (fabs(value) > largest) value = copysign(largest, value);
    return element_decode(stored_type(type), element_encode(stored_type(type), value));
}

inline Number array_element(const Array *array, int64_t offset) {
    const void *data = array->tensor.data;
    if (array->decoded)
        return (Number){.real = array->decoded[type_bits(array->type) == 8 ? ((const uint8_t *)data)[offset]
                                                                           : ((const uint16_t *)data)[offset]]};
    if (array->type == TYPE_F32) return (Number){.real = ((const float *)data)[offset]};
    return number_of_bits(array->type, element_load(array->tensor.type, data, offset));
}

// A subscript is in doubt if a right kernel may have another, as it may of an argmax among close values.
static inline int64_t evaluate_subscript(Formulas *formulas, const Node *node, int64_t *frame, bool *is_in_doubt) {
    if (node->kind == NODE_INDEX) return frame[node->slot];
    Number subscript = evaluate_node(formulas, node, frame);
    *is_in_doubt |= subscript.error > 0;
    return subscript.integer;
}

static inline int64_t locate_element(Formulas *formulas, const Node *node, int64_t *frame, bool *is_in_doubt) {
    const TlArgument *tensor = &node->array->tensor;
    int64_t offset = 0;
    for (int mode = 0; mode < node->count; mode++) {
        int64_t at = evaluate_subscript(formulas, node->operands[mode], frame, is_in_doubt);
        if (at < 0 || at >= tensor->shape[mode])
            fail_at(formulas->ctx, node->span, "mode %d of %s has the extent %" PRId64 ", but is read at %" PRId64,
                    mode, node->array->name, tensor->shape[mode], at);
        offset += at * tensor->strides[mode];
    }
    return offset;
}

static inline Number evaluate_element(Formulas *formulas, const Node *node, int64_t *frame) {
    bool is_in_doubt = false;
    Number element = array_element(node->array, locate_element(formulas, node, frame, &is_in_doubt));
    if (is_in_doubt) element.error = INFINITY;
    return element;
}

static Number evaluate_call(Formulas *formulas, const Node *node, int64_t *frame) {
    int64_t inner[MAX_INDICES] = {0};
    bool is_in_doubt = false;
    for (int i = 0; i < node->count; i++)
        inner[i] = evaluate_subscript(formulas, node->operands[i], frame, &is_in_doubt);
    Number value = node->kind == NODE_CALL ? evaluate_node(formulas, node->callee, inner)
                                           : recurrence_element(formulas, node->recurrence, inner);
    if (is_in_doubt) value.error = INFINITY;
    return value;
}

static bool is_reduction(const Node *node) {
    return node->kind == NODE_SUM_OVER || node->kind == NODE_MAX_OVER || node->kind == NODE_MIN_OVER;
}

// The last index is added unmixed, so that the values along a row never evict each other.
static Number evaluate_memo(Formulas *formulas, const Node *node, int64_t *frame) {
    bool is_sharper = formulas->is_deciding && !is_reduction(node->operands[0]);
    uint64_t key = (2 * (formulas->epoch + 1) + is_sharper) << 32;
    for (uint32_t slots = node->free_slots; slots; slots &= slots - 1)
        key = mixed_key(key, frame[__builtin_ctz(slots)]);
    Remembered *entry = &node->memo.entries[key & node->memo.mask];
    if (entry->key != key) *entry = (Remembered){key, evaluate_node(formulas, node->operands[0], frame)};
    return entry->value;
}

static inline bool is_exact_whole(Number x, Precision precision) {
    return x.error == 0 && fabs(x.real) * precision.unit <= 1 && x.real == (double)(int64_t)x.real;
}

// The reference itself rounds to f64, so there only a value that is short enough for f32 is known to be exact.
static bool fits_exactly(const Node *node, double value) {
    return (value == 0 || fabs(value) > node->precision.tiny) &&
           round_to_type(node->type == TYPE_F64 ? TYPE_F32 : node->type, value) == value;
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

// What the bound on a sum's error needs to know of its terms.
typedef struct Terms {
    double total, peak, size, squares;
    double errors, error_squares, aligned_errors; // the last is what an error common to all terms would give
    int64_t signs, imbalance;                     // how far the terms of one sign have outnumbered those of the other
    double grain;                                 // all are exact multiples of this power of two, or else it is 0
} Terms;

static double lowest_bit(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ldexp(1, ilogb(value) - 52 + __builtin_ctzll(bits | UINT64_C(1) << 52));
}

static inline __attribute__((always_inline)) void add_term(Terms *terms, Number term, bool allows_fractions) {
    terms->total += term.real;
    terms->peak = fabs(terms->total) > terms->peak ? fabs(terms->total) : terms->peak;
    terms->signs += (term.real > 0) - (term.real < 0);
    terms->imbalance = imaxabs(terms->signs) > terms->imbalance ? imaxabs(terms->signs) : terms->imbalance;
    terms->size += fabs(term.real);
    terms->squares += term.real * term.real;
    terms->errors += term.error;
    terms->error_squares += term.error * term.error;
    terms->aligned_errors += copysign(term.error, term.real);
    if (terms->grain == 0) return;
    double grains = term.real / terms->grain;
    if (term.error > 0 || !(fabs(grains) < 0x1p53))
        terms->grain = 0;
    else if (grains != (double)(int64_t)grains)
        terms->grain = allows_fractions ? lowest_bit(term.real) : 0;
}

// Walks the two tensors by their strides, which is several times faster than evaluating each term.
static Terms dot_terms(Formulas *formulas, const Node *node, int64_t *frame, int64_t low, int64_t high) {
    const Node *product = node->operands[0];
    const Array *left = product->operands[0]->array, *right = product->operands[1]->array;
    int64_t at[2], step[2];
    bool is_in_doubt = false;
    for (int side = 0; side < 2; side++) {
        frame[node->slot] = low;
        at[side] = locate_element(formulas, product->operands[side], frame, &is_in_doubt);
        frame[node->slot] = high - 1;
        int64_t last = locate_element(formulas, product->operands[side], frame, &is_in_doubt);
        step[side] = high - low > 1 ? (last - at[side]) / (high - low - 1) : 0;
    }
    Precision precision = product->precision;
    bool allows_fractions = formulas->on_powers_of_two;
    Terms terms = {.grain = 1};
    for (int64_t index = low; index < high; index++, at[0] += step[0], at[1] += step[1]) {
        double value = array_element(left, at[0]).real * array_element(right, at[1]).real;
        add_term(&terms, (Number){.real = value}, allows_fractions);
    }
    // Each product may be rounded. If the sum turns out to be exact, so were they.
    terms.errors = precision.unit * terms.size + precision.tiny * (double)(high - low);
    terms.error_squares = precision.unit * precision.unit * terms.squares;
    terms.aligned_errors = precision.unit * fabs(terms.total) + precision.tiny * (double)(high - low);
    if (is_in_doubt) add_term(&terms, (Number){.error = INFINITY}, false);
    return terms;
}

static Terms evaluated_terms(Formulas *formulas, const Node *node, int64_t *frame, int64_t low, int64_t high) {
    Terms terms = {.grain = 1};
    for (int64_t index = low; index < high; index++) {
        frame[node->slot] = index;
        add_term(&terms, evaluate_node(formulas, node->operands[0], frame), formulas->on_powers_of_two);
    }
    return terms;
}

static Number sum_reals(Formulas *formulas, const Node *node, int64_t *frame, int64_t low, int64_t high) {
    Terms terms = (node->sum.is_dot ? dot_terms : evaluated_terms)(formulas, node, frame, low, high);
    double unit = node->precision.unit, count = (double)(high - low), partial = fmax(terms.peak, sqrt(terms.squares));
    double carried = fmin(terms.errors, 4 * sqrt(terms.error_squares) + fabs(terms.aligned_errors));
    // A tensor core cuts each product off at the last bit of the sum, which cancels only between opposite signs, and
    // cuts the sum off after each group of products.
    double drift = node->sum.has_products ? (double)terms.imbalance + count / PRODUCTS_IN_A_GROUP : 0;
    double rounding = unit * (terms.size + (2 * sqrt(count) + drift) * partial), error = carried + rounding;
    // Where the check made the terms exact, a kernel may still round, as by scaling each term and not the sum.
    if (4 * partial * unit < terms.grain) error = formulas->on_powers_of_two ? fmin(error, terms.grain / 4) : 0;
    Findings *findings = &formulas->findings;
    findings->sum_count++;
    if (terms.size > 0 && isfinite(terms.size)) {
        findings->coarsest_sum = fmax(findings->coarsest_sum, fmin(error, rounding) * count / terms.size);
        findings->heaviest_sum = fmax(findings->heaviest_sum, fabs(terms.total) * count / terms.size);
    }
    return bounded(terms.total, error);
}

static Number identity_of(const Node *node) {
    bool is_max = node->kind == NODE_MAX_OVER;
    if (node->kind == NODE_SUM_OVER) return (Number){0};
    if (node->is_real) return (Number){.real = is_max ? -INFINITY : INFINITY};
    if (node->type == TYPE_U64) return (Number){.integer = is_max ? 0 : -1};
    return (Number){.integer = is_max ? INT64_MIN : INT64_MAX};
}

void fail_step_limit(Formulas *formulas, const Node *node) {
    fail_at(formulas->ctx, node->span, "one element needs more than the limit of 2^%d terms", STEP_LIMIT_BITS);
}

static Number evaluate_reduction(Formulas *formulas, const Node *node, int64_t *frame) {
    int64_t low = evaluate_node(formulas, node->operands[1], frame).integer;
    int64_t high = evaluate_node(formulas, node->operands[2], frame).integer;
    Number result = identity_of(node);
    if (high <= low) return result;
    if ((uint64_t)high - (uint64_t)low > (uint64_t)(formulas->last_step - formulas->steps) ||
        node->least_work.steps > 1 << STEP_LIMIT_BITS)
        fail_step_limit(formulas, node);
    bool is_dot = node->kind == NODE_SUM_OVER && node->sum.is_dot;
    formulas->steps += is_dot ? (high - low) / DOT_TERMS_PER_STEP + 1 : high - low;
    bool was_deciding = formulas->is_deciding;
    formulas->is_deciding = false;     // the order of a reduction is the kernel's choice
    int64_t outer = frame[node->slot]; // a fn's argument may use the slot of an index of the fn
    if (node->kind == NODE_SUM_OVER && node->is_real) {
        result = sum_reals(formulas, node, frame, low, high);
    } else {
        NodeKind kind = node->kind == NODE_SUM_OVER ? NODE_ADD : node->kind == NODE_MAX_OVER ? NODE_MAX : NODE_MIN;
        for (int64_t index = low; index < high; index++) {
            frame[node->slot] = index;
            Number term = evaluate_node(formulas, node->operands[0], frame);
            result = node->is_real ? real_arithmetic(kind, result, term, node->precision)
                                   : integer_arithmetic(formulas, node, kind, result, term);
        }
    }
    frame[node->slot] = outer;
    formulas->is_deciding = was_deciding;
    double value = real_of_number(node->type, result);
    if (node->kind != NODE_SUM_OVER && (node->kind == NODE_MAX_OVER ? value < 0 : value > 0))
        formulas->findings.extremes_past_0 |= node->extreme_bit;
    return result;
}

static Number evaluate_select(Formulas *formulas, const Node *node, int64_t *frame) {
    Number condition = evaluate_node(formulas, node->operands[0], frame);
    Number taken = evaluate_node(formulas, node->operands[condition.integer ? 1 : 2], frame);
    if (condition.error == 0) return taken;
    Number other = evaluate_node(formulas, node->operands[condition.integer ? 2 : 1], frame);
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
        bool is_long = !type_is_float(from) && type_bits(from) == 64; // so that f64 may not hold it
        double exact = is_long ? element_decode_for(stored_type(to), stored_type(from), (uint64_t)x.integer)
                               : real_of_number(from, x);
        double value = round_to_type(to, exact);
        if (node->rounds_once) return (Number){.real = value};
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
        if (is_exact_whole(x, node->precision)) return x;
        Precision precision = node->precision;
        if (node->operands[0]->is_literal) precision.tiny = fmin(precision.tiny, LITERAL_ERROR_LIMIT * fabs(x.real));
        return maybe_rounded(x, precision);
    case NODE_FACTOR: return x.error > 0 ? maybe_rounded(x, node->precision) : x;
    case NODE_CAST: return cast(node, x);
    case NODE_BITCAST: return number_of_bits(node->type, bits_of_number(from, x));
    case NODE_POPCOUNT: return (Number){.integer = __builtin_popcountll(bits_of_number(from, x))};
    default: return apply_math(node, x);
    }
}

// Whether every right kernel gets the node's result exactly, given exact operands and a type that holds it.
static bool is_correctly_rounded(const Formulas *formulas, const Node *node) {
    if (formulas->is_deciding) return node->kind != NODE_MATH || node->function->apply == sqrt;
    return formulas->on_powers_of_two && node->kind == NODE_MULTIPLY;
}

static Number evaluate_operation(Formulas *formulas, const Node *node, int64_t *frame) {
    bool was_deciding = formulas->is_deciding;
    formulas->is_deciding |= node->decides;
    Number a = evaluate_node(formulas, node->operands[0], frame);
    Number b = node->count == 1 ? (Number){0} : evaluate_node(formulas, node->operands[1], frame);
    formulas->is_deciding = was_deciding;
    if (node->kind >= NODE_LESS) return compare(node, a, b);
    if (!node->is_real)
        return node->count == 1 ? evaluate_unary(node, a) : integer_arithmetic(formulas, node, node->kind, a, b);
    Number result = node->count == 1 ? evaluate_unary(node, a) : real_arithmetic(node->kind, a, b, node->precision);
    if (is_correctly_rounded(formulas, node) && a.error + b.error == 0 && fits_exactly(node, result.real))
        result.error = 0;
    if (formulas->on_extra_inputs && isfinite(result.real) && fabs(result.real) > node->precision.largest)
        result.error = INFINITY;
    return result;
}

static Number evaluate_function(Formulas *formulas, const Node *node, int64_t *frame) {
    Number a = evaluate_node(formulas, node->operands[0], frame), b = evaluate_node(formulas, node->operands[1], frame);
    Number result = node->binary_function->apply(node, a, b);
    if (!node->binary_function->takes_floats && a.error + b.error > 0) result.error = INFINITY;
    return node->is_real ? bounded(result.real, result.error) : result;
}

Number evaluate_node(Formulas *formulas, const Node *node, int64_t *frame) {
    switch (node->kind) {
    case NODE_CONSTANT: return node->constant;
    case NODE_INDEX: return (Number){.integer = frame[node->slot]};
    case NODE_ELEMENT: return evaluate_element(formulas, node, frame);
    case NODE_CALL:
    case NODE_RECURRENCE: return evaluate_call(formulas, node, frame);
    case NODE_MEMO: return evaluate_memo(formulas, node, frame);
    case NODE_SUM_OVER:
    case NODE_MAX_OVER:
    case NODE_MIN_OVER: return evaluate_reduction(formulas, node, frame);
    case NODE_SORT: return evaluate_sort(formulas, node, frame);
    case NODE_BINARY_FUNCTION: return evaluate_function(formulas, node, frame);
    case NODE_SELECT: return evaluate_select(formulas, node, frame);
    default: return evaluate_operation(formulas, node, frame);
    }
}

void start_element(Formulas *formulas) {
    formulas->last_step = formulas->steps + (INT64_C(1) << STEP_LIMIT_BITS);
}

Number evaluate_formula(Formulas *formulas, const Node *node, const int64_t *indices, int count) {
    int64_t frame[MAX_INDICES] = {0};
    for (int i = 0; i < count; i++) frame[i] = indices[i];
    start_element(formulas);
    return evaluate_node(formulas, node, frame);
}
