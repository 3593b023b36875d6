// What an expression folds to. Values are small, immutable and passed by value. Those up to VALUE_BUILTIN are known at
// compile time; the rest exist only inside a kernel.
#ifndef TL_IR_FOLD_VALUE_H
#define TL_IR_FOLD_VALUE_H

#include "ir/tile/kernel.h"

// name, what a message calls it
#define VALUE_KINDS(X)                                                                                                 \
    X(NOTHING, "nothing") /* what a statement such as copy(...) gives */                                               \
    X(INTEGER, "an integer")                                                                                           \
    X(FLOAT, "a float")                                                                                                \
    X(BOOL, "a bool")                                                                                                  \
    X(STRING, "a string")                                                                                              \
    X(TYPE, "a type")                                                                                                  \
    X(WILDCARD, "'_'")                                                                                                 \
    X(TUPLE, "a tuple")                                                                                                \
    X(TILER, "a tiler") /* `[a, b]`: its items as written */                                                           \
    X(LAYOUT, "a layout")                                                                                              \
    X(SWIZZLE, "a swizzle")                                                                                            \
    X(MMA_ATOM, "an mma atom")                                                                                         \
    X(COPY_ATOM, "a copy atom")                                                                                        \
    X(TILED_MMA, "a tiled mma")                                                                                        \
    X(TILED_COPY, "a tiled copy")                                                                                      \
    X(FUNCTION, "a function")                                                                                          \
    X(BUILTIN, "a function")                                                                                           \
    X(SCALAR, "a run-time scalar")                                                                                     \
    X(RUN_TIME_LAYOUT, "a layout with run-time leaves") /* two items: the shape and the stride */                      \
    X(TILE, "a tile")                                                                                                  \
    X(VIEW, "a tensor")                                                                                                \
    X(PIPE, "a pipe")

typedef enum ValueKind {
#define X(name, noun) VALUE_##name,
    VALUE_KINDS(X)
#undef X
} ValueKind;

typedef struct Function {
    const struct Decl *decl;
    struct File *file; // whose names it sees
} Function;

// An elementwise expression that has not been computed: `expr` is in terms of COORDs and ELEMENTs. Rank 0 is a scalar.
typedef struct Tile {
    Expr *expr;
    int rank;
    int64_t extents[MAX_RANK];
    int made_at; // how many assignments came before it
} Tile;

// What a thread-value layout was taken from, so that a pin can repeat it over a larger tile.
typedef struct LayoutOrigin {
    const TiledMma *mma;
    Operand operand;
    const TiledCopy *copy;
} LayoutOrigin;

typedef unsigned TypeSet; // bit n stands for the Type n

// How a scalar or a tile meets other types. All zero means that it simply has the type of its expression.
typedef struct Typing {
    // It is made only of literals, and takes the type that it meets. See untyped.c.
    unsigned is_untyped : 1;
    // Of an untyped value, a Type or TYPE_NONE. An operation with a narrower operand is widened to this type.
    unsigned at_least : 5;
    // Of a typed value that was widened unasked, as the sum of an f16 tile is: the types that it may still become.
    TypeSet narrows_to : TYPE_COUNT;
} Typing;

typedef struct Value {
    ValueKind kind;
    Typing typing;
    union {
        int64_t integer;
        double real;
        bool truth;
        const char *string;
        Type type;
        struct { // a tuple or tiler
            const struct Value *items;
            int count;
            int weight; // the values in it at any depth; set by value_list
        };
        struct {
            const Layout *layout;
            const LayoutOrigin *origin; // or NULL
        };
        const Swizzle *swizzle; // NULL is the identity
        const MmaAtom *mma_atom;
        const CopyAtom *copy_atom;
        const TiledMma *tiled_mma;
        const TiledCopy *tiled_copy;
        const Function *function;
        const struct Builtin *builtin;
        Expr *scalar;
        const Tile *tile;
        struct {
            View *view;
            bool is_variable; // the tensor itself, by its name
            bool repeats;     // it shows some element twice
        };
        Pipe *pipe;
    };
} Value;

static inline Value value_integer(int64_t integer) {
    return (Value){VALUE_INTEGER, .integer = integer};
}
static inline Value value_float(double real) {
    return (Value){VALUE_FLOAT, .real = real};
}
static inline Value value_bool(bool truth) {
    return (Value){VALUE_BOOL, .truth = truth};
}
static inline Value value_layout(const Layout *layout) {
    return (Value){VALUE_LAYOUT, .layout = layout};
}
// A tuple or a tiler. It keeps `items`, which must be in the arena, and fails past the limit on a tuple's size.
Value value_list(Context *ctx, ValueKind kind, int count, const Value *items);
int value_weight(Value value); // 0 unless it is a tuple or a tiler

const char *value_noun(Value value);                    // "a layout"
const char *value_text(Context *ctx, Value value);      // in source notation, where the value has one
const char *value_described(Context *ctx, Value value); // for "expected ..., not %s": "the integer 3"
const char *value_json(Context *ctx, Value value);      // of a compile-time value

#endif
