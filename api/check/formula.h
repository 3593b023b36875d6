// The formulas of a check, as typed trees whose names are resolved. They share nothing with the compiler's IR, so that
// a fault there cannot cancel itself out. Floats are evaluated in f64, each with a bound on how far from it a correct
// kernel may be; a node's type says in what precision the kernel is taken to compute it.
#ifndef TL_API_CHECK_FORMULA_H
#define TL_API_CHECK_FORMULA_H

#include "lang/ast.h"
#include "lang/map.h"
#include "lang/type.h"
#include "runtime/tl.h"

enum { MAX_INDICES = 32, STEP_LIMIT_BITS = 28, DOT_TERMS_PER_STEP = 4 };

typedef struct Number {
    union {
        double real;
        int64_t integer; // also a bool
    };
    double error; // 0 if every kernel must get just this; infinite if any value will do
} Number;

// A tensor in host memory.
typedef struct Array {
    const char *name;
    TlRole role;
    Type type;
    TlArgument tensor;
    const float *decoded; // by bits, for a float type of at most 16
} Array;

// The errors are those allowed in f32: of the result, of the result again, and of the argument, relative to it.
typedef struct MathFunction {
    const char *name;
    double (*apply)(double);
    double relative_error, absolute_error, argument_error;
} MathFunction;

struct Node;
typedef struct BinaryFunction {
    const char *name;
    Number (*apply)(const struct Node *node, Number a, Number b);
    bool takes_floats; // or else integers
    Type result;       // TYPE_NONE for the type of the operands
} BinaryFunction;

// Rounding x to a type moves it by at most unit * |x| + tiny, unless it lies beyond the largest value.
typedef struct Precision {
    double unit, tiny, largest;
} Precision;

typedef enum NodeKind {
    NODE_CONSTANT,
    NODE_INDEX,      // the one in `slot`
    NODE_ELEMENT,    // of `array`; the operands are subscripts
    NODE_CALL,       // `callee`, with the operands as its indices
    NODE_RECURRENCE, // an element of `recurrence`; the operands are subscripts
    NODE_MEMO,       // the operand, remembered by its free indices
    NODE_SUM_OVER,   // operands: the body, and the range of the index in `slot`
    NODE_MAX_OVER,
    NODE_MIN_OVER,
    NODE_SORT, // operands: as for a reduction, and then a place in the sorted row
    NODE_BINARY_FUNCTION,
    NODE_SELECT,  // evaluates only the side that it takes
    NODE_ROUNDED, // the operand as a float, which the kernel may have rounded
    NODE_FACTOR,  // likewise, but only if it is inexact already
    NODE_CAST,
    NODE_BITCAST,
    NODE_MATH,
    NODE_POPCOUNT,
    // From here on there are two operands, both floats or both integers.
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_MIN,
    NODE_MAX,
    NODE_MODULO, // integers only, from here to the comparisons
    NODE_SHIFT_LEFT,
    NODE_SHIFT_RIGHT,
    NODE_AND,
    NODE_OR,
    NODE_XOR,
    NODE_LESS,
    NODE_LESS_EQUAL,
    NODE_EQUAL,
    NODE_NOT_EQUAL,
} NodeKind;

typedef struct Remembered {
    uint64_t key;
    Number value;
} Remembered;

// Blocks of memory by key, for values that are too many for a memo.
typedef struct Store {
    struct StoredBlock **buckets;
    size_t bucket_count, block_count, bytes;
    uint64_t epoch;
    Span span; // of the recurrence or the sort
} Store;

// A formula that reads its own elements.
typedef struct Recurrence {
    Name name;
    const struct Node *body;
    Type type;
    int rank;
    int mode;     // the one along which it reads itself
    bool is_read; // by its own formula
    Store *pages, *waiting;
    int64_t waiting_count;
    int height; // of the evaluations of the body that are under way
    jmp_buf restart;
} Recurrence;

// The range of an index, as the tensors that it subscripts give it.
typedef struct IndexRange {
    int64_t extent, other_extent;
    Span use, other_use; // no place if there is no such use; the other is one that disagrees
} IndexRange;

// The steps that evaluating a node surely takes. They are taken again for each value of the indices in `slots`.
typedef struct Work {
    double steps;
    uint32_t slots;
} Work;

typedef struct Node {
    NodeKind kind;
    Type type;
    bool is_real;
    bool is_literal;  // a float that takes the type of what it meets
    bool decides;     // it compares floats or rounds one to a whole number, so a slight error could tip it
    bool shifts_zero; // it may be other than 0 where its elements are 0, as a difference from a mean is
    Precision precision;
    Span span;
    int count, height, slot;
    uint32_t free_slots; // a bit for each index that the value depends on
    Work least_work;
    struct Node *operands[TL_MAX_RANK];
    union {
        Number constant;
        IndexRange *range; // of an index
        const Array *array;
        const struct Node *callee;
        const MathFunction *function;
        const BinaryFunction *binary_function;
        Recurrence *recurrence;
        struct {
            Store *rows;
            uint64_t extreme_bit;
            bool is_descending, gives_index;
            bool starts_with_nan; // although it ascends, as for an argmin
        } sort;
        struct {
            Remembered *entries;
            uint64_t mask;
        } memo;
        struct {
            bool has_products; // tensor cores may compute it
            bool is_dot;       // each term is the product of two elements, which lie at even steps
        } sum;
        uint64_t extreme_bit; // tells a max or min over an index from the check's others
        bool rounds_once;     // of a cast whose result is the same in every right kernel
    };
} Node;

// What a name stands for: a value, a type, a function, or something to subscript.
typedef struct Meaning {
    Node *value; // with a rank, a formula whose indices are the first slots
    const Array *array;
    Recurrence *recurrence;
    int rank;
    IndexRange ranges[TL_MAX_RANK];
    const Type *type;
    const Decl *function;
    const struct Function *folded; // of that function: it says which file's names it sees
    const char *unusable;          // why not, after the name
} Meaning;

// What the evaluator has noticed, from which the check chooses further inputs.
typedef struct Findings {
    int64_t sum_count;
    double coarsest_sum;      // the largest ratio of a sum's rounding error to its average term
    double heaviest_sum;      // the largest ratio of a sum to its average term
    uint64_t extremes_past_0; // a bit for each max that came out negative, and each min that came out positive
} Findings;

// Owns the formulas of one check.
typedef struct Formulas {
    Context *ctx;
    struct Program *program;
    Map builtin_names, check_names; // of Meaning; a fn sees only the first
    Type narrowest;                 // of the floats among the kernel's tensors
    int node_count;
    uint64_t epoch;         // changing it forgets every remembered value
    int64_t steps;          // terms of reductions so far
    int64_t last_step;      // that the element being evaluated may take
    int extreme_count;      // of maxes and mins over an index
    bool has_shifted_sum;   // one to which a 0 from past an edge would add something
    bool can_ignore_nan;    // some max, min or comparison gives a number for a NaN
    double smallest_addend; // of the constants added to a float, such as an epsilon; 0 if there is none
    bool on_extra_inputs;   // the check did not state these inputs, so a kernel may overflow on them
    bool on_powers_of_two;  // the inputs are such, so their products and sums are exact
    bool is_deciding;       // the value being evaluated feeds a node that decides
    bool has_sort;
    Findings findings;
    const Meaning *own;    // the recurrence that the formula being resolved may turn out to be
    int open_recurrences;  // that are being evaluated
    int64_t element_count; // of all the kernel's tensors; the limits on recurrences and sorts grow with it
    VEC(Store *) stores;
} Formulas;

// ---- api/check/resolve.c
// A formula of the `indices`, whose ranges it adds to.
Node *resolve_formula(Formulas *formulas, const AstExpr *expr, NameList indices, IndexRange *ranges);
// The same for a formula that may read its own elements as `name`. If it does, this sets the meaning's recurrence.
Node *resolve_definition(Formulas *formulas, Name name, const AstExpr *expr, NameList indices, Meaning *meaning);

// ---- api/check/node.c: each of these checks types, and converts operands to agree.
Node *formula_new(Formulas *formulas, NodeKind kind, Type type, Span span, int count, Node *const *operands);
Node *formula_constant(Formulas *formulas, Type type, Number value, Span span);
Node *formula_integer(Formulas *formulas, int64_t value, Span span);
Node *formula_literal(Formulas *formulas, double value, Span span);
Node *formula_binary(Formulas *formulas, NodeKind kind, Node *left, Node *right, Span span);
Node *formula_term_product(Formulas *formulas, Node *left, Node *right, Span span); // a product under a sum
Node *formula_select(Formulas *formulas, Node *condition, Node *then, Node *otherwise, Span span);
Node *formula_cast(Formulas *formulas, Type type, Node *operand, Span span);
Node *formula_math(Formulas *formulas, const MathFunction *function, Node *operand, Span span);
Node *formula_reduction(Formulas *formulas, NodeKind kind, int slot, Node *body, Node *low, Node *high, Span span);
Node *formula_sort(Formulas *formulas, int slot, Node *const operands[4], bool is_descending, bool gives_index,
                   Span span);
Node *formula_function(Formulas *formulas, const BinaryFunction *function, Node *left, Node *right, Span span);
Node *formula_recurrence(Formulas *formulas, Recurrence *recurrence, Node *const *subscripts, Span span);
Node *formula_memo(Formulas *formulas, Node *operand, bool many); // remembers many values, or the last
Node *require_integer(Formulas *formulas, Node *node, const char *what);
Precision precision_of(Type type);
Type wide_type(const Formulas *formulas, const Node *node); // of a reduction of it, or of a math function
Type computing_type(Type type);                             // in which arithmetic on a float type is done

// ---- api/check/functions.c: each table ends with a NULL name.
extern const MathFunction math_functions[]; // the first is negation
extern const MathFunction float_tests[];    // these give 0 or 1
extern const BinaryFunction binary_functions[];

// ---- api/check/store.c
Store *store_new(Formulas *formulas, Span span);
void *store_block(Formulas *formulas, Store *store, uint64_t key, size_t bytes); // zeroed if it is new in this epoch
void store_clear(Store *store);
static inline uint64_t mixed_key(uint64_t key, int64_t index) { // neighbouring indices give neighbouring keys
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (key ^ key >> 32) + (uint64_t)index;
}

// ---- api/check/recurrence.c, sort.c
Number recurrence_element(Formulas *formulas, Recurrence *recurrence, const int64_t *index);
Number evaluate_sort(Formulas *formulas, const Node *node, int64_t *frame);
int order_of_numbers(Type type, Number a, Number b); // negative, 0 or positive; NaN is the largest

// ---- api/check/evaluate.c
Number evaluate_node(Formulas *formulas, const Node *node, int64_t *frame); // `frame` holds the indices, by slot
void start_element(Formulas *formulas);                                     // which has a limit of its own on steps
_Noreturn void fail_step_limit(Formulas *formulas, const Node *node);
Number evaluate_formula(Formulas *formulas, const Node *node, const int64_t *indices, int count);
Number array_element(const Array *array, int64_t offset);
double round_to_type(Type type, double value);
uint64_t bits_of_number(Type type, Number number);
double real_of_number(Type type, Number number);

#endif
