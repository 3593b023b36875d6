// What the grammar's actions call to make tree nodes.
#ifndef TL_PARSER_BUILD_H
#define TL_PARSER_BUILD_H

#include "parser/token.h"

typedef struct Builder {
    Context *ctx;
    SyntaxTree *tree;
    Expr *expression;
    Span last_span; // of the last token before the one that causes the current action
} Builder;

typedef struct Block {
    Span span; // empty, at the end of what comes before the `{`
    StmtList body;
} Block;

// From the start of one thing that has a span to the end of another.
#define SPAN(first, last) span_joining((first).span, (last).span)
static inline Span span_joining(Span first, Span last) {
    return (Span){first.source, first.start, last.end};
}

#define START_LIST(b, list, item)                                                                                      \
    do {                                                                                                               \
        __typeof__(list) started = {0};                                                                                \
        PUSH((b)->ctx, started, item);                                                                                 \
        (list) = started;                                                                                              \
    } while (0)

#define LEAF(b, place, which, ...) build_expr(b, (Expr){.kind = (which), .span = (place), __VA_ARGS__}, 0)
#define STMT(b, place, which, ...) build_stmt(b, (Stmt){.kind = (which), .span = (place), __VA_ARGS__})
#define SIMPLE(b, start, which, ...) STMT(b, span_joining(start, (b)->last_span), which, __VA_ARGS__)
#define NESTED(b, first, block, which, ...)                                                                            \
    build_nested(b, STMT(b, SPAN(first, block), which, __VA_ARGS__), (block).body)
#define DECL(b, first, last, which, ...) build_decl(b, (Decl){.kind = (which), .span = SPAN(first, last), __VA_ARGS__})

_Noreturn void fail_too_deep(Builder *b, Span span);

Name build_name(Builder *b, Token token);
void add_name(Builder *b, NameList *names, Name name);
void add_argument(Builder *b, ArgumentList *arguments, Argument argument);

Expr *build_expr(Builder *b, Expr expr, int tallest_child);
Expr *build_integer(Builder *b, Token token);
Expr *build_float(Builder *b, Token token);
Expr *build_string(Builder *b, Token token);
Expr *build_swizzle(Builder *b, Token token);
Expr *build_swizzled(Builder *b, Token swizzle, Expr *layout);
Expr *build_list(Builder *b, Span span, ExprKind kind, ExprList items);
Expr *build_parentheses(Builder *b, Span span, ExprList items);
Expr *build_call(Builder *b, Span span, Expr *callee, ArgumentList arguments);
Expr *build_index(Builder *b, Span span, Expr *base, ExprList items);
Expr *build_member(Builder *b, Expr *base, Token member);
Expr *build_unary(Builder *b, Token token, Operator op, Expr *operand);
Expr *build_binary(Builder *b, Operator op, Expr *left, Expr *right);
Expr *build_layout(Builder *b, Expr *shape, Expr *stride);
Expr *build_range(Builder *b, Expr *low, Expr *high);
Expr *build_conditional(Builder *b, Span span, Expr *condition, Expr *then, Expr *otherwise);

Variable build_variable(Builder *b, Name name, Expr *type, Expr *layout);
Assertion build_assertion(Expr *expr);
Span build_head_end(Token left_brace);

Stmt *build_stmt(Builder *b, Stmt stmt);
Stmt *build_nested(Builder *b, Stmt *stmt, StmtList body);
Stmt *build_else(Builder *b, Stmt *branch, StmtList otherwise);
StmtList build_returning(Builder *b, Expr *result);

Decl *build_decl(Builder *b, Decl decl);
Decl *build_import(Builder *b, Token keyword, Token path);
Decl *build_check(Builder *b, Token keyword, Name kernel, ArgumentList settings, Block block);

#endif
