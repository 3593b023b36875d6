// Where a view's elements lie in memory: addresses, what may be assumed of their alignment, the usual layouts of shared
// tiles, and whether two views can meet.
#include "ir/plan/address.h"

#include "ir/plan/spread.h"

#include <assert.h>

enum { MAX_FACTS = 2 * MAX_RANK + 1, SWIZZLE_ROWS = 8, MAX_COMPARISONS = 20000 };
static const int64_t MAX_ALIGNED_EXTENT = INT64_C(1) << 30;

// An assumption: the symbol is a multiple of `multiple`, and at most `high`.
typedef struct Fact {
    Expr *symbol;
    int64_t multiple, high;
} Fact;

typedef struct Facts {
    Exprs *x;
    int count;
    Fact items[MAX_FACTS];
} Facts;

// Finds what one symbol must meet for `value` to be a multiple.
static void add_fact(Facts *facts, Expr *value, int64_t multiple, int64_t high) {
    if (value->op == EXPR_ASSUME || (value->op == EXPR_CAST && value->operands[0]->op == EXPR_SYMBOL))
        add_fact(facts, value->operands[0], multiple, high);
    else if (value->op == EXPR_DIV && expr_is_const(value->operands[1]) &&
             value->operands[1]->value < MAX_ALIGNED_EXTENT / multiple && value->operands[1]->value > 0)
        add_fact(facts, value->operands[0], multiple * value->operands[1]->value, INT64_MAX);
    else if (value->op == EXPR_SUM && value->operand_count == 1 && value->value == 0)
        add_fact(facts, value->operands[0], multiple / common_divisor(multiple, value->factors[0]), high);
    else if (value->op == EXPR_SYMBOL && value->type == TYPE_S64)
        facts->items[facts->count++] = (Fact){value, multiple, high};
}

static Facts facts_of(Build *build, const Tensor *tensor, Alignment alignment) {
    Facts facts = {.x = build->x};
    int bits = alignment == ROWS_OF_WORDS ? WORD_BITS : alignment == ROWS_OF_PAIRS ? 2 * WORD_BITS : VECTOR_BITS;
    int64_t elements = larger(bits / type_bits(tensor->type), 1);
    add_fact(&facts, tensor_address(build->x, tensor), bits / 8, INT64_MAX);
    for (int mode = 0; mode < tensor->rank; mode++) {
        add_fact(&facts, tensor->extents[mode],
                 alignment != ALIGNED_PITCHES && expr_is(tensor->strides[mode], 1) ? elements : 1,
                 tensor->rank > 1 ? MAX_ALIGNED_EXTENT : INT64_MAX);
        add_fact(&facts, tensor->strides[mode], elements, INT32_MAX);
    }
    return facts;
}

Expr *aligned_condition(Build *build, const Tensor *tensor, Alignment alignment) {
    Exprs *x = build->x;
    Facts facts = facts_of(build, tensor, alignment);
    Expr *condition = expr_bool(x, true);
    FOR_EACH (fact, facts) {
        condition =
            expr_and(x, condition, expr_binary(x, EXPR_EQ, expr_mod(x, fact->symbol, fact->multiple), expr_int(x, 0)));
        condition = expr_and(x, condition, expr_binary(x, EXPR_LE, fact->symbol, expr_int(x, fact->high)));
    }
    return condition;
}

static Expr *apply_facts(void *user, Expr *symbol) {
    Facts *facts = user;
    Expr *known = symbol;
    FOR_EACH (fact, *facts)
        if (fact->symbol == symbol) known = expr_assume(facts->x, known, INT64_MIN, fact->high, fact->multiple);
    return known;
}

Expr *assuming_aligned(Build *build, const Tensor *tensor, Alignment alignment, Expr *expr) {
    Facts facts = facts_of(build, tensor, alignment);
    return expr_substitute(build->x, expr, USES_SYMBOL, apply_facts, &facts);
}

// What a condition of the form that aligned_condition gives says divides the symbol.
static int64_t promised_multiple(Expr *condition, Expr *symbol) {
    if (condition->op == EXPR_AND)
        return larger(promised_multiple(condition->operands[0], symbol),
                      promised_multiple(condition->operands[1], symbol));
    if (condition->op != EXPR_EQ || !expr_is(condition->operands[1], 0)) return 1;
    Expr *rest = condition->operands[0];
    return rest->op == EXPR_MOD && rest->operands[0] == symbol && expr_is_const(rest->operands[1])
               ? rest->operands[1]->value
               : 1;
}

static Expr *apply_promise(void *user, Expr *symbol) {
    const Build *build = user;
    int64_t multiple = promised_multiple(build->when, symbol);
    return multiple > 1 ? expr_assume(build->x, symbol, INT64_MIN, INT64_MAX, multiple) : NULL;
}

Expr *assuming_entry_condition(Build *build, Expr *expr) {
    return expr_substitute(build->x, expr, USES_SYMBOL, apply_promise, build);
}

// A view's own tensor, and if it is vectored, those whose misalignment it may start by.
static Tensors tensors_behind(Build *build, const View *view) {
    Tensors tensors = {0};
    PUSH(build->ctx, tensors, view->tensor);
    ExprList symbols = view->is_vectored ? view_leaves(build->x, view, USES_SYMBOL) : (ExprList){0};
    FOR_EACH (symbol, symbols)
        FOR_EACH (parameter, build->kernel->parameters)
            if (parameter->tensor && parameter->tensor != view->tensor &&
                tensor_address(build->x, parameter->tensor) == *symbol)
                PUSH(build->ctx, tensors, parameter->tensor);
    return tensors;
}

Expr *addressing_condition(Build *build, const View *view, Alignment alignment) {
    Tensors tensors = tensors_behind(build, view);
    Expr *condition = expr_bool(build->x, true);
    FOR_EACH (tensor, tensors) condition = expr_and(build->x, condition, aligned_condition(build, *tensor, alignment));
    return condition;
}

static void add_offset(Exprs *x, Addressing *at, Expr *elements, int bits) {
    if (bits >= 8)
        at->bytes = expr_add_scaled(x, at->bytes, elements, bits / 8);
    else
        at->bits = expr_add_scaled(x, at->bits, elements, bits);
}

// The simplifier cannot see that taking a row's misalignment from its address leaves a multiple.
static Expr *with_aligned_rows(Build *build, const View *view, Expr *bytes) {
    Exprs *x = build->x;
    Expr *start = view_along(x, view, bytes, view_contiguous_mode(build, view), expr_int(x, 0));
    return expr_add(x, expr_assume(x, start, INT64_MIN, INT64_MAX, VECTOR_BITS / 8), expr_sub(x, bytes, start));
}

Addressing addressing_of(Build *build, const View *view, Alignment alignment) {
    Exprs *x = build->x;
    const Tensor *tensor = view->tensor;
    int bits = type_bits(tensor->type);
    Addressing at = {view, expr_int(x, 0), view->bit, view->mask};
    if (tensor->space == SPACE_SHARED) {
        add_offset(x, &at, tensor_offset(x, tensor, view->index), bits);
        return at;
    }
    at.bytes = tensor_address(build->x, tensor);
    for (int mode = 0; mode < tensor->rank; mode++) {
        // Below 8 bits the loader sees to it that a run-time pitch is whole bytes.
        bool in_bytes = bits < 8 && !expr_is_const(tensor->strides[mode]);
        Expr *stride = in_bytes ? expr_div(x, tensor->strides[mode], 8 / bits) : tensor->strides[mode];
        add_offset(x, &at, expr_binary(x, EXPR_MUL, view->index[mode], stride), in_bytes ? 8 : bits);
    }
    if (view->piece > PIECE_ENDS) at.bytes = with_aligned_rows(build, view, at.bytes);
    if (alignment == UNALIGNED) return at;
    Tensors tensors = tensors_behind(build, view);
    FOR_EACH (each, tensors)
        at = (Addressing){view, assuming_aligned(build, *each, alignment, at.bytes),
                          assuming_aligned(build, *each, alignment, at.bits),
                          assuming_aligned(build, *each, alignment, at.mask)};
    return at;
}

static bool is_linear(Expr *sum) {
    if (sum->op != EXPR_SUM) return sum->op == EXPR_COORD || !(sum->uses & USES_COORD);
    for (int i = 0; i < sum->operand_count; i++)
        if (!is_linear(sum->operands[i])) return false;
    return true;
}

Expr *straight_edge(Exprs *x, Expr *condition) {
    bool is_bound = (condition->op == EXPR_LT || condition->op == EXPR_LE) && condition->operands[0]->type == TYPE_S64;
    Expr *sum = is_bound ? expr_sub(x, condition->operands[0], condition->operands[1]) : condition;
    return !(condition->uses & USES_ELEMENT) && is_linear(sum) ? sum : NULL;
}

Expr *at_worst_corner(Exprs *x, Expr *condition, Shape shape, bool wanted) {
    Expr *corner[MAX_RANK], *sum = straight_edge(x, condition);
    if (!sum) return NULL;
    // The sum is bounded from above, so a bound is likeliest to fail where the sum is greatest.
    for (int mode = 0; mode < shape.rank; mode++) {
        bool falls = false;
        for (int i = 0; i < sum->operand_count && sum->op == EXPR_SUM; i++)
            falls |= sum->operands[i]->op == EXPR_COORD && sum->operands[i]->value == mode && sum->factors[i] < 0;
        corner[mode] = expr_int(x, falls == wanted ? 0 : shape.extents[mode] - 1);
    }
    return expr_at(x, condition, corner);
}

Expr *is_throughout(Exprs *x, Expr *condition, bool wanted, Shape shape) {
    if (condition->uses & USES_ELEMENT) return NULL;
    if (!(condition->uses & USES_COORD)) return wanted ? condition : expr_unary(x, EXPR_NOT, condition);
    if (condition->op == EXPR_NOT) return is_throughout(x, condition->operands[0], !wanted, shape);
    if (condition->op == EXPR_AND || condition->op == EXPR_OR) {
        Expr *left = is_throughout(x, condition->operands[0], wanted, shape);
        Expr *right = is_throughout(x, condition->operands[1], wanted, shape);
        bool needs_both = wanted == (condition->op == EXPR_AND);
        if (!left || !right) return needs_both ? NULL : left ? left : right;
        return expr_binary(x, needs_both ? EXPR_AND : EXPR_OR, left, right);
    }
    Expr *corner = at_worst_corner(x, condition, shape, wanted);
    return corner && !wanted ? expr_unary(x, EXPR_NOT, corner) : corner;
}

bool is_lone_vector(const Kernel *kernel, const Tensor *tensor) {
    if (tensor->space != SPACE_GLOBAL || tensor->rank != 1 || expr_is_const(tensor->extents[0])) return false;
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *other = parameter->tensor;
        for (int mode = 0; other && other->rank > 1 && mode < other->rank; mode++)
            if (other->extents[mode] == tensor->extents[0]) return false;
    }
    return type_bits(tensor->type) >= 8;
}

static Expr *with_term_replaced(Exprs *x, Expr *mask, Expr *term, Expr *replacement) {
    if (mask->op != EXPR_AND) return mask == term ? replacement : mask;
    return expr_and(x, with_term_replaced(x, mask->operands[0], term, replacement),
                    with_term_replaced(x, mask->operands[1], term, replacement));
}

View *view_with_padded_rows(Build *build, const View *view, Expr **left) {
    Exprs *x = build->x;
    const Tensor *tensor = view->tensor;
    int64_t elements = VECTOR_BITS / type_bits(view->type);
    if (!tensor->has_free_pitch || tensor->rank < 2 || view->type != tensor->type || type_bits(view->type) < 8)
        return NULL;
    Expr *index = view->index[tensor->rank - 1], *extent = tensor->extents[tensor->rank - 1];
    Expr *padded = expr_scale(x, expr_div(x, expr_offset(x, extent, elements - 1), elements), elements);
    View *result = view_copy(build->ctx, view);
    result->mask = with_term_replaced(x, view->mask, expr_binary(x, EXPR_LT, index, extent),
                                      expr_binary(x, EXPR_LT, index, padded));
    *left = expr_sub(x, extent, index);
    return result->mask == view->mask ? NULL : result;
}

int hardware_swizzle(const Tensor *tensor) {
    const Swizzle *swizzle = tensor->layout->swizzle;
    if (!swizzle) return VECTOR_BITS / 8;
    bool is_standard = !swizzle->then && swizzle->bits <= 3 && swizzle->shift == 3 && swizzle->base < 8 &&
                       type_bits(tensor->type) << swizzle->base == VECTOR_BITS;
    return is_standard ? VECTOR_BITS / 8 << swizzle->bits : 0;
}

Expr *unswizzled_bits(Build *build, const View *view) {
    Tensor plain = *view->tensor;
    plain.layout = layout_unswizzled(build->ctx, plain.layout);
    return expr_add_scaled(build->x, view->bit, tensor_offset(build->x, &plain, view->index), type_bits(plain.type));
}

const Layout *layout_in_rows(Context *ctx, const Tensor *tensor, int mode, int64_t row, int64_t pitch) {
    const Layout *modes[MAX_RANK];
    int64_t stride = pitch;
    for (int other = tensor->rank - 1; other >= 0; other--) {
        if (other == mode) continue;
        modes[other] = layout_leaf(ctx, tensor->extents[other]->value, stride);
        stride *= tensor->extents[other]->value;
    }
    assert(row > 0);
    Leaf along[] = {{row, 1}, {tensor->extents[mode]->value / row, stride}};
    modes[mode] = layout_from_leaves(ctx, along[1].extent > 1 ? 2 : 1, along);
    return layout_tuple(ctx, tensor->rank, modes);
}

// A row has up to 8 vectors, which the swizzle permutes so that a column spreads over the banks. Rows of one vector
// need no swizzle, and are cut out only for descriptors, which know no longer plain rows.
const Layout *standard_layout(Context *ctx, const Tensor *tensor, int mode, bool for_descriptors) {
    if (tensor->rank == 0) return layout_leaf(ctx, 1, 0);
    int64_t bits = type_bits(tensor->type), extent = tensor->extents[mode]->value;
    int64_t vectors = extent * bits % VECTOR_BITS ? 0 : common_divisor(extent * bits / VECTOR_BITS, SWIZZLE_ROWS);
    bool is_one_row = tensor_size(tensor) == extent;
    if (is_one_row || vectors < (for_descriptors ? 1 : 2)) return layout_in_rows(ctx, tensor, mode, extent, extent);
    int64_t row = vectors * VECTOR_BITS / bits;
    const Swizzle *swizzle =
        swizzle_make(ctx, __builtin_ctzll((uint64_t)vectors), __builtin_ctzll((uint64_t)(VECTOR_BITS / bits)), 3);
    return layout_swizzled(ctx, swizzle, layout_in_rows(ctx, tensor, mode, row, row));
}

int mode_contiguous_in_global(Build *build, const Tensor *tensor) {
    FOR_EACH (each, tensor->copies) {
        const Stmt *stmt = *each;
        const View *near = stmt->copy.source->tensor == tensor ? stmt->copy.source : stmt->copy.target;
        const View *far = stmt->copy.source->tensor == tensor ? stmt->copy.target : stmt->copy.source;
        int along = far->tensor->space == SPACE_GLOBAL ? view_contiguous_mode(build, far) : -1;
        for (int mode = 0; mode < tensor->rank && along >= 0; mode++)
            if (view_mode_along(build, near, mode) == along) return mode;
    }
    return -1;
}

int first_contiguous_mode(Build *build, const Tensor *tile) {
    int mode = mode_contiguous_in_global(build, tile);
    if (mode >= 0) return mode;
    for (mode = tile->rank - 1; mode > 0 && tile->extents[mode]->value == 1;) mode--;
    return mode;
}

// Two views are disjoint if, in some mode, their indices differ whatever the unknowns are.
typedef struct Earlier {
    Exprs *x;
    const Stmt *loop;
    ExprList varying; // the variables that the loop sets
} Earlier;

// The value that a leaf had for the first view, as a new unknown wherever it may differ from the second's.
static Expr *earlier_leaf(void *user, Expr *leaf) {
    const Earlier *earlier = user;
    Exprs *x = earlier->x;
    const Stmt *loop = earlier->loop;
    if (leaf->op == EXPR_VAR && !expr_list_has(&earlier->varying, leaf)) return NULL;
    if (loop && leaf == loop->header.var && leaf->high < INT32_MAX && leaf->low > INT32_MIN) {
        int64_t least = smaller(larger(loop->header.step->low, 1), INT32_MAX);
        return expr_sub(x, leaf, expr_index_var(x, least, larger(leaf->high - leaf->low, least), 1, 0));
    }
    return leaf->type == TYPE_S64 ? expr_index_var(x, leaf->low, leaf->high, 1, 0) : expr_var(x, leaf->type, 0);
}

static ExprList variables_of_loop(Build *build, const Stmt *loop) {
    while (build->loop_variables.count <= loop->position) PUSH(build->ctx, build->loop_variables, (ExprList){0});
    ExprList *known = &build->loop_variables.items[loop->position];
    if (!known->count || known->items[0] != loop->header.var) *known = variables_set_under(build->x, loop);
    return *known;
}

bool views_are_disjoint(Build *build, const View *first, const View *second, const Stmt *loop) {
    Exprs *x = build->x;
    if (first->type != first->tensor->type || second->type != first->type || type_bits(first->type) < 8) return false;
    if (first->piece || second->piece) return !loop && first->window == second->window && first->piece != second->piece;
    if (++build->comparisons > MAX_COMPARISONS) return false; // which costs only barriers
    ExprList varying = loop ? variables_of_loop(build, loop) : (ExprList){0};
    for (int mode = 0; mode < first->tensor->rank; mode++) {
        Expr *earlier = expr_substitute(x, first->index[mode], USES_COORD | USES_ELEMENT | USES_VAR, earlier_leaf,
                                        &(Earlier){x, loop, varying});
        Expr *gap = expr_sub(x, earlier, second->index[mode]);
        if (expr_is(expr_binary(x, EXPR_EQ, gap, expr_int(x, 0)), 0)) return true;
    }
    return false;
}
