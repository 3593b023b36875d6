// What the files of ir/scalar share: the table that makes equal expressions one, and the rules of s64.
#ifndef TL_IR_SCALAR_STORE_H
#define TL_IR_SCALAR_STORE_H

#include "ir/scalar/expr.h"

enum { EXPR_MAX_DEPTH = 2000, VISIT_EFFORT = 4 };

// What a walk found for one expression. A nested walk may overwrite it, which only costs time.
typedef struct Visit {
    unsigned walk;
    union {
        Expr *expr;
        int64_t number;
    };
} Visit;

typedef struct ExprStore {
    Expr **slots;
    Visit *visits; // by id
    int capacity;
    unsigned walks;
    VEC(Expr *) specials;
} ExprStore;

// An order that does not depend on what else was built, so that a pin, which skips a search, changes no PTX.
bool expr_precedes(Expr *a, Expr *b);

// The one expression like `shape`, whose arrays are copied. Its bounds are clipped to its type's.
Expr *expr_intern(Exprs *x, struct Expr *shape);
// An operation as it stands, of which only its type's bounds are known, or these.
Expr *expr_node(Exprs *x, ExprOp op, Type type, int count, Expr *const *operands);
Expr *expr_bounded_node(Exprs *x, ExprOp op, Expr *a, Expr *b, int64_t low, int64_t high, int64_t multiple);

int64_t wrap_to_type(Type type, int64_t value);

Expr *index_binary(Exprs *x, ExprOp op, Expr *a, Expr *b);
Expr *index_multiply(Exprs *x, Expr *a, Expr *b);
// `value` + the sum of factors[i] * operands[i], for any s64 operands.
Expr *index_sum(Exprs *x, int64_t value, int count, Expr *const *operands, const int64_t *factors);

// Whether no step of computing it can have wrapped round.
static inline bool is_bounded(Expr *a) {
    return a->low > INT64_MIN && a->high < INT64_MAX;
}

#endif
