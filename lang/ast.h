// The syntax tree. It says only what was written: names are not resolved, and built-in functions, types, atoms and
// attributes are ordinary names. Everything lives in the arena, strings are NUL-terminated, and a part that was left
// out is NULL or an empty list. No tree is deeper than NESTING_LIMIT, so walking one by recursion is safe.
#ifndef TL_LANG_AST_H
#define TL_LANG_AST_H

#include "lang/context.h"

enum { NESTING_LIMIT = 200 };

typedef struct Name {
    const char *text;
    Span span;
} Name;
typedef VEC(Name) NameList;

// name, spelling
#define OPERATORS(X)                                                                                                   \
    X(NONE, "")                                                                                                        \
    X(NEGATE, "-")                                                                                                     \
    X(NOT, "!")                                                                                                        \
    X(COMPLEMENT, "~")                                                                                                 \
    X(ADD, "+")                                                                                                        \
    X(SUBTRACT, "-")                                                                                                   \
    X(MULTIPLY, "*")                                                                                                   \
    X(DIVIDE, "/")                                                                                                     \
    X(MODULO, "%")                                                                                                     \
    X(SHIFT_LEFT, "<<")                                                                                                \
    X(SHIFT_RIGHT, ">>")                                                                                               \
    X(BIT_AND, "&")                                                                                                    \
    X(BIT_OR, "|")                                                                                                     \
    X(BIT_XOR, "^")                                                                                                    \
    X(EQUAL, "==")                                                                                                     \
    X(NOT_EQUAL, "!=")                                                                                                 \
    X(LESS, "<")                                                                                                       \
    X(LESS_EQUAL, "<=")                                                                                                \
    X(GREATER, ">")                                                                                                    \
    X(GREATER_EQUAL, ">=")                                                                                             \
    X(AND, "&&")                                                                                                       \
    X(OR, "||")

typedef enum Operator {
#define X(name, spelling) OPERATOR_##name,
    OPERATORS(X)
#undef X
} Operator;

const char *operator_spelling(Operator op);

typedef struct Expr Expr;
typedef VEC(Expr *) ExprList;

// `value` or `name=value`. Positional arguments come first, and no name is given twice.
typedef struct Argument {
    Name name; // text is NULL when positional
    Expr *value;
} Argument;
typedef VEC(Argument) ArgumentList;

typedef enum ExprKind {
    EXPR_INTEGER,     // integer: 12, 0xff, _4
    EXPR_FLOAT,       // real
    EXPR_STRING,      // string, with its escapes decoded
    EXPR_NAME,        // name; `true`, `inf` and `f16` are names too
    EXPR_WILDCARD,    // `_`
    EXPR_TUPLE,       // items: `()`, `(a,)`, `(a, b)`, and `((a, b))`, which has one item
    EXPR_TILER,       // items: `[a, b]`
    EXPR_LAYOUT,      // layout: `shape:stride`
    EXPR_RANGE,       // range: `low..high`, only directly among the items of an EXPR_INDEX
    EXPR_UNARY,       // unary
    EXPR_BINARY,      // binary
    EXPR_CONDITIONAL, // conditional: `if c { a } else { b }`
    EXPR_CALL,        // call. CuTe's `Sw<3,3,3> o _0 o L` arrives as compose(swizzle(3,3,3), L)
    EXPR_INDEX,       // index: `base[items]`
    EXPR_MEMBER,      // member: `base.name`; an atom's name is a chain of these
} ExprKind;

struct Expr {
    ExprKind kind;
    int height; // of the tree below; only the parser needs it
    Span span;
    union {
        int64_t integer;
        double real;
        const char *string;
        const char *name;
        ExprList items;
        struct {
            Expr *shape, *stride;
        } layout;
        struct {
            Expr *low, *high;
        } range;
        struct {
            Operator op;
            Expr *operand;
        } unary;
        struct {
            Operator op;
            Expr *left, *right;
        } binary;
        struct {
            Expr *condition, *then, *otherwise;
        } conditional;
        struct {
            Expr *callee;
            ArgumentList arguments;
        } call;
        struct {
            Expr *base;
            ExprList items;
        } index;
        struct {
            Expr *base;
            Name name;
        } member;
    };
};

// `name(arguments)` or a bare `name`, after the head of a kernel, loop or role.
typedef struct Attribute {
    Name name;
    ArgumentList arguments;
    Span span;
} Attribute;
typedef VEC(Attribute) AttributeList;

// `name: element[extents] @ layout`
typedef struct Variable {
    Name name;
    Expr *element;    // NULL only in a `let`
    ExprList extents; // empty for a scalar
    Expr *layout;
} Variable;
typedef VEC(Variable) VariableList;

typedef struct Stmt Stmt;
typedef VEC(Stmt *) StmtList;

typedef struct Constant {
    Name name;
    Expr *value;
    ExprList candidates; // of `tune(...)`
} Constant;

typedef struct Assertion {
    Expr *condition;
    const char *message;
} Assertion;

typedef enum StmtKind {
    STMT_LET,         // define: `let x [: T[..]] [@ layout] = value;`
    STMT_REG,         // define: `reg x: T[..] [@ layout] [= value];`
    STMT_SHARED,      // define: `shared x: T[..] [@ layout] [= value];`
    STMT_UNPACK,      // unpack: `let (a, b) = value;`, where a name may be "_"
    STMT_CONST,       // constant
    STMT_ASSERT,      // assertion
    STMT_ASSIGN,      // assign: `target = value;` or `target op= value;`
    STMT_EXPRESSION,  // expression: `value [with atom];`
    STMT_IF,          // branch; `else if` is an `otherwise` of one statement
    STMT_FOR,         // loop
    STMT_RETURN,      // result, or NULL
    STMT_PIPE,        // pipe: `pipe name[stages] { tiles }`
    STMT_ROLE,        // role
    STMT_PUT,         // stage: `put pipe { body }`
    STMT_TAKE,        // stage: `take pipe { body }`
    STMT_SKIP,        // skip: `skip pipe;` or `skip pipe(count);`
    STMT_LET_INDEXED, // indexed: `let S[i,j] = value;`, meant for checks
    STMT_INPUT_RANGE, // input_range: `X in low..high;`, meant for checks
} StmtKind;

struct Stmt {
    StmtKind kind;
    int height; // of the statements below; only the parser needs it
    Span span;  // of a statement with a body, the part before its `{`
    union {
        struct {
            Variable variable;
            Expr *value;
        } define;
        struct {
            NameList names;
            Expr *value;
        } unpack;
        Constant constant;
        Assertion assertion;
        struct {
            Operator op; // OPERATOR_NONE for `=`
            Expr *target, *value;
        } assign;
        struct {
            Expr *value, *with;
        } expression;
        struct {
            Expr *condition;
            StmtList then, otherwise;
        } branch;
        struct {
            Name index; // may be "_"
            Expr *low, *high;
            AttributeList attributes;
            StmtList body;
        } loop;
        Expr *result;
        struct {
            Name name;
            Expr *stages;
            VariableList tiles;
        } pipe;
        struct {
            Name name;
            AttributeList attributes;
            StmtList body;
        } role;
        struct {
            Name pipe;
            StmtList body;
        } stage;
        struct {
            Name pipe;
            Expr *count;
        } skip;
        struct {
            Name name;
            NameList indices;
            Expr *value;
        } indexed;
        struct {
            Name name;
            Expr *low, *high;
        } input_range;
    };
};

typedef enum Passing { PASSING_IN, PASSING_OUT, PASSING_INOUT, PASSING_SCRATCH, PASSING_SCRATCH_ZEROED } Passing;

typedef struct ParameterDecl {
    Passing passing;
    Variable variable;
} ParameterDecl;
typedef VEC(ParameterDecl) ParameterDeclList;

typedef enum DeclKind { DECL_IMPORT, DECL_CONST, DECL_ASSERT, DECL_FN, DECL_KERNEL, DECL_CHECK } DeclKind;

typedef struct Decl {
    DeclKind kind;
    Span span; // of a declaration with a body, the part before its `{`
    union {
        const char *import_path;
        Constant constant;
        Assertion assertion;
        struct {
            Name name;
            NameList parameters;
            StmtList body; // `fn f(a) = e;` arrives as one STMT_RETURN
        } fn;
        struct {
            Name name;
            ParameterDeclList parameters;
            AttributeList attributes;
            StmtList body;
        } kernel;
        struct {
            Name kernel;
            ArgumentList settings; // all named
            StmtList body;
        } check;
    };
} Decl;

typedef struct SyntaxTree {
    const Source *source;
    VEC(Decl *) declarations;
} SyntaxTree;

// "a.b.c" for a name or a chain of members that starts at one, else NULL.
const char *dotted_name(Context *ctx, const Expr *expr);

#endif
