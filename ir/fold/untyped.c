// Run-time values that are made only of literals, such as `where(c, 0.1, 0.2)` and `1 << n`. Like a literal, such a
// value has no type until it meets one. Until then its expression is an s64, or an f32 whose constants still have all
// their digits. Here it is rebuilt in the type that it meets.
#include "ir/fold/folder.h"

typedef struct Retyped {
    Expr *from, *to;
} Retyped;

typedef struct Retyping {
    Folder *folder;
    Type type;
    bool is_cast;  // the literals are rounded or wrapped, and need not fit
    bool may_wrap; // the value holds a left shift, so its range need not fit
    VEC(Retyped) done;
} Retyping;

static Expr *retype(Retyping *retyping, Expr *expr);

static Expr *retype_constant(const Retyping *retyping, Expr *constant) {
    Folder *f = retyping->folder;
    Value literal = type_is_float(constant->type) ? value_float(constant->real) : value_integer(constant->value);
    return convert(f, retyping->is_cast ? cast_value(f, retyping->type, literal) : literal, retyping->type);
}

// Arithmetic on integers stays in 64 bits, where `/` floors whatever type the result meets.
static Expr *retype_integer(const Retyping *retyping, Expr *expr) {
    Exprs *x = retyping->folder->x;
    if (expr->op == EXPR_SHL && expr_is_const(expr->operands[0])) retype_constant(retyping, expr->operands[0]);
    if (!retyping->may_wrap) {
        retype_constant(retyping, expr_int(x, expr->low));
        retype_constant(retyping, expr_int(x, expr->high));
    }
    return expr_cast(x, retyping->type, expr);
}

// Arithmetic on floats is done in f32 or f64, and is rounded once to any other type.
static Expr *retype_float(Retyping *retyping, Expr *expr) {
    Exprs *x = retyping->folder->x;
    Type type = retyping->type;
    if (expr->op == EXPR_CAST) return expr_cast(x, type, expr->operands[0]);
    if (type != TYPE_F32 && type != TYPE_F64 && (expr->op != EXPR_NEG || !type_is_float(type))) {
        Retyping wide = {.folder = retyping->folder, .type = TYPE_F32};
        return expr_cast(x, type, retype(&wide, expr));
    }
    Expr *operands[MOST_OPERANDS];
    for (int i = 0; i < expr->operand_count; i++) operands[i] = retype(retyping, expr->operands[i]);
    return operation_expr(x, expr->op, operands);
}

static Expr *retype(Retyping *retyping, Expr *expr) {
    Folder *f = retyping->folder;
    if (expr_is_const(expr)) return retype_constant(retyping, expr);
    f->ctx->effort += retyping->done.count;
    FOR_EACH (known, retyping->done)
        if (known->from == expr) return known->to;
    Expr *result;
    if (expr->op == EXPR_SELECT) {
        Expr *if_true = retype(retyping, expr->operands[1]);
        result = expr_select(f->x, expr->operands[0], if_true, retype(retyping, expr->operands[2]));
    } else {
        result = expr->type == TYPE_S64 ? retype_integer(retyping, expr) : retype_float(retyping, expr);
    }
    PUSH(f->ctx, retyping->done, (Retyped){expr, result});
    return result;
}

static Expr *check_readable(void *folder, Expr *element) {
    Folder *f = folder;
    readable(f, view_whole(f->x, element->tensor));
    return NULL;
}

Expr *give_type(Folder *f, Value untyped, Type type, bool is_cast) {
    Expr *expr = number_expr(untyped);
    // The tiles that it reads may have been named outside this role.
    if (f->at.role) expr_substitute(f->x, expr, USES_ELEMENT, check_readable, f);
    if (type == TYPE_S64 && expr->type == TYPE_S64) return expr;
    Retyping retyping = {
        .folder = f, .type = type, .is_cast = is_cast, .may_wrap = untyped.typing.at_least != TYPE_NONE};
    return retype(&retyping, expr);
}

static Value with_leaves_replaced(Folder *f, Value untyped, unsigned uses, Expr *(*replace)(void *user, Expr *leaf),
                                  void *user) {
    Expr *expr = expr_substitute(f->x, number_expr(untyped), uses, replace, user);
    return with_typing(broadcast_result(f, expr, 1, &untyped), untyped.typing);
}

static Expr *copy_if_variable(void *folder, Expr *element) {
    Folder *f = folder;
    View *whole = readable(f, view_whole(f->x, element->tensor));
    if (f->tensors.items[element->tensor->id].is_fixed) return NULL;
    return expr_element(f->x, load(f, whole), element->type);
}

Value snapshot_untyped(Folder *f, Value untyped) {
    return with_leaves_replaced(f, untyped, USES_ELEMENT, copy_if_variable, f);
}

typedef struct Export {
    Folder *folder;
    Block *side, *other_side, *after;
} Export;

static Expr *export_leaf(void *user, Expr *leaf) {
    const Export *export = user;
    Folder *f = export->folder;
    if (leaf->name) return NULL; // a special register can be read anywhere
    bool is_tile = leaf->op == EXPR_ELEMENT;
    int64_t extents[MAX_RANK] = {0};
    if (is_tile) constant_extents(f, view_whole(f->x, leaf->tensor), extents);
    Tensor *copy = temporary(f, leaf->type, is_tile ? leaf->tensor->rank : 0, extents);
    View *whole = view_whole(f->x, copy);
    Block *parent = f->at.block;
    f->at.block = export->side;
    initialise(f, whole, is_tile ? variable_value(f, leaf->tensor) : scalar_value(f, leaf));
    f->at.block = export->other_side;
    initialise(f, whole, scalar_value(f, expr_const(f->x, leaf->type, 0)));
    f->at.block = export->after;
    Expr *read = number_expr(as_number(f, variable_value(f, copy)));
    f->at.block = parent;
    return read;
}

Value export_untyped(Folder *f, Value untyped, Block *side, Block *other_side, Block *after) {
    if (!untyped.typing.is_untyped) return untyped;
    return with_leaves_replaced(f, untyped, USES_VAR | USES_ELEMENT, export_leaf,
                                &(Export){f, side, other_side, after});
}
