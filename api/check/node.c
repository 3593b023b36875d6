// Builds typed nodes. The types decide the tolerance: an operation rounds like its widest operand, reductions and
// math functions give at least f32, and a computed factor under a sum may be rounded to the kernel's narrowest float,
// as it must be to feed an mma.
#include <float.h>
#include <math.h>

#include "api/check/formula.h"

enum { NODE_LIMIT = 100000, HEIGHT_LIMIT = 1000, RECURRENCE_HEIGHT = 32, MEMO_ENTRIES = 1 << 16 };

// Hopper's tensor cores keep only about 14 bits of a sum of fp8 products.
static const double FP8_SUM_UNIT = 0x1p-13;

Precision precision_of(Type type) {
    if (type == TYPE_F64) return (Precision){0x1p-51, 0x1p-1022, DBL_MAX}; // the reference has errors of this size too
    if (type == TYPE_F32) return (Precision){0x1p-23, 0x1p-126, FLT_MAX};  // may be truncated, or flushed to zero
    if (type == TYPE_E2M1) return (Precision){0.25, 0.25, 6};
    if (type == TYPE_E8M0) return (Precision){1.0 / 3, 0x1p-127, 0x1p127};
    const TypeInfo *info = &type_table[type];
    double unit = ldexp(1, -info->mantissa_bits - 1), smallest_normal = ldexp(4, -(1 << (info->exponent_bits - 1)));
    double largest = type == TYPE_E4M3 ? 448 : (2 - 2 * unit) * 2 / smallest_normal;
    return (Precision){unit, fmax(unit * smallest_normal, 0x1p-126), largest};
}

Type computing_type(Type type) {
    return type == TYPE_TF32 ? TYPE_F32 : type_bits(type) <= 8 ? TYPE_BF16 : type;
}

Node *formula_new(Formulas *formulas, NodeKind kind, Type type, Span span, int count, Node *const *operands) {
    Context *ctx = formulas->ctx;
    if (++formulas->node_count > NODE_LIMIT) fail_at(ctx, span, "a check may have at most %d operations", NODE_LIMIT);
    Node *node = NEW(ctx, Node);
    *node = (Node){.kind = kind, .type = type, .is_real = type_is_float(type), .span = span, .count = count};
    if (node->is_real) node->precision = precision_of(type);
    node->shifts_zero = node->is_real && (kind == NODE_ADD || kind == NODE_SUBTRACT || kind == NODE_MATH);
    for (int i = 0; i < count; i++) {
        node->shifts_zero |= operands[i]->shifts_zero;
        node->operands[i] = operands[i];
        node->free_slots |= operands[i]->free_slots;
        bool is_always_evaluated = kind == NODE_SELECT ? i == 0 : kind != NODE_SORT;
        if (is_always_evaluated && operands[i]->least_work.steps > node->least_work.steps)
            node->least_work = operands[i]->least_work;
        if (operands[i]->height >= node->height) node->height = operands[i]->height + 1;
    }
    if (node->height > HEIGHT_LIMIT) fail_at(ctx, span, "a formula may be at most %d operations deep", HEIGHT_LIMIT);
    return node;
}

Node *formula_constant(Formulas *formulas, Type type, Number value, Span span) {
    Node *node = formula_new(formulas, NODE_CONSTANT, type, span, 0, NULL);
    node->constant = value;
    return node;
}

Node *formula_integer(Formulas *formulas, int64_t value, Span span) {
    return formula_constant(formulas, TYPE_S64, (Number){.integer = value}, span);
}

Node *formula_literal(Formulas *formulas, double value, Span span) {
    Node *node = formula_constant(formulas, TYPE_F64, (Number){.real = value}, span);
    node->is_literal = true;
    return node;
}

Node *require_integer(Formulas *formulas, Node *node, const char *what) {
    if (node->is_real) fail_at(formulas->ctx, node->span, "%s must be an integer, not a float", what);
    return node;
}

static bool is_typed_real(const Node *node) {
    return node->is_real && !node->is_literal;
}

static bool adopts_any_type(const Node *node) {
    return node->is_literal || (!node->is_real && node->kind == NODE_CONSTANT);
}

Type wide_type(const Formulas *formulas, const Node *node) {
    return (is_typed_real(node) ? node->type : formulas->narrowest) == TYPE_F64 ? TYPE_F64 : TYPE_F32;
}

static Type common_type(const Formulas *formulas, const Node *a, const Node *b) {
    if (!a->is_real && !b->is_real) {
        if (a->type == b->type) return a->type;
        return a->type == TYPE_U64 || b->type == TYPE_U64 ? TYPE_U64 : TYPE_S64;
    }
    if (is_typed_real(a) && is_typed_real(b) && a->type != b->type)
        return a->type == TYPE_F64 || b->type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    if (is_typed_real(a) || is_typed_real(b)) return is_typed_real(a) ? a->type : b->type;
    return adopts_any_type(a) && adopts_any_type(b) ? TYPE_F64 : wide_type(formulas, a);
}

static Node *converted(Formulas *formulas, Node *node, Type type) {
    if (!type_is_float(type) || is_typed_real(node)) return node;
    return formula_new(formulas, NODE_ROUNDED, type, node->span, 1, &node);
}

static void note_addend(Formulas *formulas, const Node *node) {
    if (node->kind == NODE_MEMO) node = node->operands[0];
    if (node->kind == NODE_CAST) node = node->operands[0];
    if (node->kind != NODE_CONSTANT || !node->is_real) return;
    double size = fabs(node->constant.real);
    if (size > 0 && (formulas->smallest_addend == 0 || size < formulas->smallest_addend))
        formulas->smallest_addend = size;
}

static Node *combine(Formulas *formulas, NodeKind kind, Type type, Node *left, Node *right, Span span) {
    Node *operands[] = {converted(formulas, left, type), converted(formulas, right, type)};
    Node *node = formula_new(formulas, kind, kind >= NODE_LESS ? TYPE_BOOL : type, span, 2, operands);
    node->is_literal = node->is_real && adopts_any_type(left) && adopts_any_type(right);
    if (!type_is_float(type)) return node;
    node->decides = kind >= NODE_LESS;
    formulas->can_ignore_nan |= node->decides || kind == NODE_MIN || kind == NODE_MAX;
    if (kind == NODE_ADD || kind == NODE_MAX) {
        note_addend(formulas, left);
        note_addend(formulas, right);
    }
    return node;
}

Node *formula_binary(Formulas *formulas, NodeKind kind, Node *left, Node *right, Span span) {
    if (kind >= NODE_MODULO && kind < NODE_LESS) {
        require_integer(formulas, left, "this operand");
        require_integer(formulas, right, "this operand");
    }
    Type type = common_type(formulas, left, right);
    bool keeps_type = kind == NODE_MIN || kind == NODE_MAX || kind >= NODE_AND;
    if (!keeps_type) type = type_is_float(type) ? computing_type(type) : type == TYPE_U64 ? TYPE_U64 : TYPE_S64;
    return combine(formulas, kind, type, left, right, span);
}

static Node *factor(Formulas *formulas, Node *node) {
    Type type = computing_type(formulas->narrowest);
    if (!is_typed_real(node) || node->kind == NODE_ELEMENT) return node;
    Node *rounded = formula_new(formulas, NODE_FACTOR, node->type, node->span, 1, &node);
    rounded->precision = precision_of(formulas->narrowest == TYPE_TF32 ? TYPE_TF32 : type);
    return rounded;
}

Node *formula_term_product(Formulas *formulas, Node *left, Node *right, Span span) {
    if (!is_typed_real(left) && !is_typed_real(right))
        return formula_binary(formulas, NODE_MULTIPLY, left, right, span);
    Type type = common_type(formulas, left, right) == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    return combine(formulas, NODE_MULTIPLY, type, factor(formulas, left), factor(formulas, right), span);
}

Node *formula_select(Formulas *formulas, Node *condition, Node *then, Node *otherwise, Span span) {
    if (condition->is_real) fail_at(formulas->ctx, condition->span, "a condition must be a bool, not a float");
    Type type = common_type(formulas, then, otherwise);
    Node *operands[] = {condition, converted(formulas, then, type), converted(formulas, otherwise, type)};
    Node *node = formula_new(formulas, NODE_SELECT, type, span, 3, operands);
    node->is_literal = node->is_real && adopts_any_type(then) && adopts_any_type(otherwise);
    return node;
}

Node *formula_cast(Formulas *formulas, Type type, Node *operand, Span span) {
    Node *node = formula_new(formulas, NODE_CAST, type, span, 1, &operand);
    node->decides = operand->is_real && !node->is_real;
    node->rounds_once = (operand->kind == NODE_ADD || operand->kind == NODE_SUBTRACT) && operand->type == type &&
                        operand->operands[0]->kind == NODE_ELEMENT && operand->operands[1]->kind == NODE_ELEMENT;
    return node;
}

Node *formula_math(Formulas *formulas, const MathFunction *function, Node *operand, Span span) {
    bool is_exact = function->relative_error == 0;
    Type type = is_exact && operand->is_real ? operand->type : wide_type(formulas, operand);
    if (adopts_any_type(operand)) type = TYPE_F64;
    Node *argument = converted(formulas, operand, type),
         *node = formula_new(formulas, NODE_MATH, type, span, 1, &argument);
    static const MathFunction fast_tanh = {"tanh", tanh, 0x1p-10, 0, 0}; // tanh.approx
    node->function = function->apply == tanh && type_bits(formulas->narrowest) <= 16 ? &fast_tanh : function;
    node->is_literal = adopts_any_type(operand);
    node->decides =
        function->apply == floor || function->apply == ceil || function->apply == rint || function->apply == trunc;
    return node;
}

// The narrowest float in a product within `node`, looking `depth` operations down; TYPE_NONE if there is no product.
static Type narrowest_product(const Node *node, int depth) {
    Type found = TYPE_NONE;
    if (node->kind == NODE_MULTIPLY && node->is_real)
        found = type_bits(node->operands[0]->type) > type_bits(node->operands[1]->type) ? node->operands[0]->type
                                                                                        : node->operands[1]->type;
    for (int i = 0; i < node->count && depth && node->is_real; i++) {
        Type inner = narrowest_product(node->operands[i], depth - 1);
        if (inner != TYPE_NONE && (found == TYPE_NONE || type_bits(inner) < type_bits(found))) found = inner;
    }
    return found;
}

static bool steps_evenly(const Node *node, int slot) {
    if (node->kind != NODE_ELEMENT) return false;
    for (int mode = 0; mode < node->count; mode++)
        if (node->operands[mode]->kind != NODE_INDEX && node->operands[mode]->free_slots >> slot & 1) return false;
    return true;
}

static uint64_t new_extreme(Formulas *formulas) {
    formulas->can_ignore_nan = true;
    return UINT64_C(1) << formulas->extreme_count++ % 64;
}

// A lower bound on a reduction's steps, by which nested sums that are far too long are refused before they start.
// Inner work that does not depend on this reduction's index is remembered, so it counts only once.
static Work least_work_of(const Node *reduction) {
    const Node *low = reduction->operands[1], *high = reduction->operands[2];
    if (low->kind != NODE_CONSTANT || high->kind != NODE_CONSTANT) return (Work){0};
    double terms = (double)high->constant.integer - (double)low->constant.integer;
    Work inner = reduction->operands[0]->least_work, own = {terms / DOT_TERMS_PER_STEP, reduction->free_slots};
    uint32_t bit = 1U << reduction->slot;
    if (inner.slots & bit) inner = (Work){inner.steps * terms, inner.slots & ~bit};
    return terms > 0 && inner.steps > own.steps ? inner : own;
}

Node *formula_reduction(Formulas *formulas, NodeKind kind, int slot, Node *body, Node *low, Node *high, Span span) {
    Type type = body->is_real ? wide_type(formulas, body) : body->type == TYPE_U64 ? TYPE_U64 : TYPE_S64;
    Node *node = formula_new(formulas, kind, type, span, 3, (Node *[]){converted(formulas, body, type), low, high});
    node->slot = slot;
    node->free_slots &= ~(1U << slot);
    Type product = narrowest_product(body, 8);
    if (kind == NODE_SUM_OVER) {
        formulas->has_shifted_sum |= body->shifts_zero;
        node->sum.has_products = product != TYPE_NONE;
        node->sum.is_dot = body->is_real && body->kind == NODE_MULTIPLY && steps_evenly(body->operands[0], slot) &&
                           steps_evenly(body->operands[1], slot);
    } else {
        node->extreme_bit = new_extreme(formulas);
    }
    node->least_work = least_work_of(node);
    if (type_is_fp8(product)) node->precision.unit = FP8_SUM_UNIT;
    return formula_memo(formulas, node, true);
}

Node *formula_sort(Formulas *formulas, int slot, Node *const operands[4], bool is_descending, bool gives_index,
                   Span span) {
    Node *node = formula_new(formulas, NODE_SORT, gives_index ? TYPE_S64 : operands[0]->type, span, 4, operands);
    node->slot = slot;
    node->free_slots &= ~(1U << slot);
    node->sort.rows = store_new(formulas, span);
    node->sort.extreme_bit = new_extreme(formulas);
    node->sort.is_descending = is_descending;
    node->sort.gives_index = gives_index;
    formulas->has_sort = true;
    return node;
}

static Node *function_operand(Formulas *formulas, const BinaryFunction *function, Node *operand, Type type) {
    if (!function->takes_floats) return require_integer(formulas, operand, "this argument");
    return converted(formulas, operand, type);
}

Node *formula_function(Formulas *formulas, const BinaryFunction *function, Node *left, Node *right, Span span) {
    Type type = common_type(formulas, left, right);
    if (function->takes_floats)
        type = type == TYPE_F64 ? TYPE_F64 : wide_type(formulas, is_typed_real(left) ? left : right);
    else if (adopts_any_type(left) != adopts_any_type(right))
        type = (adopts_any_type(left) ? right : left)->type;
    Node *operands[] = {function_operand(formulas, function, left, type),
                        function_operand(formulas, function, right, type)};
    Node *node = formula_new(formulas, NODE_BINARY_FUNCTION, function->result == TYPE_NONE ? type : function->result,
                             span, 2, operands);
    node->binary_function = function;
    return node;
}

// Evaluating a recurrence takes much of the C stack, so it counts as several operations deep.
Node *formula_recurrence(Formulas *formulas, Recurrence *recurrence, Node *const *subscripts, Span span) {
    Node *node = formula_new(formulas, NODE_RECURRENCE, recurrence->type, span, recurrence->rank, subscripts);
    node->recurrence = recurrence;
    if (recurrence->body) node->height += recurrence->body->height + RECURRENCE_HEIGHT;
    return node;
}

Node *formula_memo(Formulas *formulas, Node *operand, bool many) {
    if (operand->kind <= NODE_MEMO) return operand; // as cheap as a look-up, or remembered already
    Node *node = formula_new(formulas, NODE_MEMO, operand->type, operand->span, 1, &operand);
    node->is_literal = operand->is_literal;
    node->memo.mask = many && operand->free_slots ? MEMO_ENTRIES - 1 : 0;
    node->memo.entries = NEW_ARRAY(formulas->ctx, Remembered, node->memo.mask + 1);
    return node;
}
