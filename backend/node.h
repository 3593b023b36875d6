// The machine graph. A node is a value that one PTX instruction computes from other nodes, or a leaf. Nodes are
// hash-consed, so that partial sums, reciprocals and conversions are shared however they were reached.
#ifndef TL_BACKEND_NODE_H
#define TL_BACKEND_NODE_H

#include <string.h>

#include "backend/ptx_register.h"

typedef enum NodeKind {
    NODE_INTEGER,   // the immediate `value`, sign-extended from the register's width
    NODE_FLOAT,     // an immediate with the bits `value`, spelled as a float
    NODE_NAME,      // `text`: a parameter, a special register, a label or a variable in memory
    NODE_VARIABLE,  // what a register holds from one write to the next
    NODE_ADDRESS,   // [operands[0] + value]
    NODE_NEGATION,  // !operands[0], as a guard
    NODE_OPERATION, // `text result, operands...`, where `#` in the text is the width of the first operand
    NODE_TEMPLATE,  // `text`, in which $0 is the result and every other placeholder takes the next operand
    NODE_STATEMENT, // `text`, in which each placeholder takes the next operand; has no result and is never shared
} NodeKind;

// What a value depends on. A constant has none of these.
enum {
    FROM_LAUNCH = 1, // anything that is not known at compile time
    FROM_THREAD = 2, // differs between threads
    FROM_DATA = 4,   // a variable that is neither an index nor a predicate
};

typedef struct Node {
    NodeKind kind : 4;
    RegisterClass class : 3;
    unsigned origin : 3;
    bool is_shared_operand : 1; // some hash-consed node is computed from it
    unsigned operand_count : 21;
    unsigned hash;
    int number; // of its register; 0 until it needs one
    int ready;  // the time of the last write to a variable under it
    const char *text;
    union {
        int64_t value;             // of an immediate or an address
        const struct Scope *scope; // where an operation or a template was last computed
    };
    struct Node *operands[];
} Node;

typedef struct Graph {
    Context *ctx;
    Node **slots; // open addressing, at most half full
    unsigned slot_count, node_count;
    int clock; // advances at each write to a variable, and as each scope opens
    int register_counts[REG_CLASS_COUNT];
    int ptx_version; // the highest that an instruction has stated
} Graph;

static inline void graph_needs_version(Graph *g, int ptx_version) {
    if (ptx_version > g->ptx_version) g->ptx_version = ptx_version;
}

Node *node_integer(Graph *g, RegisterClass class, int64_t value);
Node *node_real(Graph *g, RegisterClass class, double value); // an f32 or an f64
Node *node_name(Graph *g, const char *text, unsigned origin);
Node *node_variable(Graph *g, RegisterClass class, unsigned origin); // in a new register
Node *node_rewritten(Graph *g, Node *variable);                      // the same register, from now on
Node *node_address(Graph *g, Node *base, int64_t offset);
Node *node_negation(Graph *g, Node *guard);
Node *node_in_register(Graph *g, Node *node);
// An operation's immediates are put in the form that its type needs.
Node *node_make(Graph *g, NodeKind kind, RegisterClass class, const char *text, int count, Node **operands);

#define NODES(...) COUNT_OF(((Node *[]){__VA_ARGS__})), ((Node *[]){__VA_ARGS__})
#define APPLY_AS(g, class, text, ...) node_make(g, NODE_OPERATION, class, text, NODES(__VA_ARGS__))
#define APPLY(g, text, ...) APPLY_AS(g, REG_CLASS_COUNT, text, __VA_ARGS__) // of its first operand's class
#define TEST(g, text, ...) APPLY_AS(g, REG_PRED, text, __VA_ARGS__)

// An operation on `a` and a constant of its class.
Node *node_with_integer(Graph *g, const char *text, Node *a, int64_t value);
Node *node_with_real(Graph *g, const char *text, Node *a, double value);
Node *node_shift(Graph *g, const char *text, Node *a, int count);
Node *node_choose(Graph *g, Node *condition, Node *a, Node *b);
Node *node_resize(Graph *g, RegisterClass class, Node *a, bool is_signed); // truncates or extends

static inline bool node_is_immediate(const Node *node) {
    return node->kind == NODE_INTEGER || node->kind == NODE_FLOAT;
}

static inline int register_bits(RegisterClass class) {
    return class == REG_PRED ? 1 : 8 << class;
}

// A `$` form in the text of an instruction, as ir/thread/thread.h lists them.
typedef struct Placeholder {
    char letter; // '\0' if it has none
    int number;  // -1 for `$$`
    int length;  // 0 if this `$` starts none
} Placeholder;

static inline Placeholder placeholder_at(const char *dollar) {
    enum { MAX_DIGITS = 6 };
    if (dollar[1] == '$') return (Placeholder){.number = -1, .length = 2};
    Placeholder found = {0};
    const char *digits = dollar + 1;
    if (*digits > '9' && strchr("irlsSgm", *digits)) found.letter = *digits++;
    for (const char *at = digits; *at >= '0' && *at <= '9' && at < digits + MAX_DIGITS; at++) {
        found.number = 10 * found.number + (*at - '0');
        found.length = (int)(at + 1 - dollar);
    }
    return found;
}

#endif
