// Makes tree nodes for the grammar: decodes literals, bounds the tree's height, and reports the few mistakes that
// are easier to name here than to keep out of the grammar.
#include "parser/build.h"

#include "lang/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_LIST_LIMIT = 256 };

void fail_too_deep(Builder *b, Span span) {
    fail_at(b->ctx, span, "this is nested more deeply than the limit of %d levels", NESTING_LIMIT);
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

Name build_name(Builder *b, Token token) {
    return (Name){copy_string(b->ctx, token_start(token), (size_t)token_length(token)), token.span};
}

static void refuse_long_list(Builder *b, int count, Name name) {
    if (count >= NAME_LIST_LIMIT)
        fail_at(b->ctx, name.span, "this list is longer than the limit of %d items", NAME_LIST_LIMIT);
}

static void refuse_repeat(Builder *b, Name earlier, Name name) {
    if (earlier.text && strcmp(earlier.text, name.text) == 0 && strcmp(name.text, "_") != 0)
        report(b->ctx, name.span, "'%s' is given twice", name.text);
}

void add_name(Builder *b, NameList *names, Name name) {
    refuse_long_list(b, names->count, name);
    FOR_EACH (earlier, *names) refuse_repeat(b, *earlier, name);
    PUSH(b->ctx, *names, name);
}

void add_argument(Builder *b, ArgumentList *arguments, Argument argument) {
    if (argument.name.text) {
        refuse_long_list(b, arguments->count, argument.name);
        FOR_EACH (earlier, *arguments) refuse_repeat(b, earlier->name, argument.name);
    } else if (arguments->items[arguments->count - 1].name.text) {
        report(b->ctx, argument.value->span, "an argument without a name cannot follow a named one");
    }
    PUSH(b->ctx, *arguments, argument);
}

Expr *build_expr(Builder *b, Expr expr, int tallest_child) {
    if (tallest_child >= NESTING_LIMIT) fail_too_deep(b, expr.span);
    Expr *node = NEW(b->ctx, Expr);
    *node = expr;
    node->height = tallest_child + 1;
    return node;
}

#define NODE(b, place, tallest_child, which, ...)                                                                      \
    build_expr(b, (Expr){.kind = (which), .span = (place), __VA_ARGS__}, tallest_child)

Expr *build_integer(Builder *b, Token token) {
    const char *digits = token_start(token);
    if (*digits == '_') digits++;
    bool is_hex = token_length(token) > 2 && tolower((unsigned char)token_start(token)[1]) == 'x';
    errno = 0;
    int64_t value = strtoll(digits, NULL, is_hex ? 16 : 10);
    if (errno) report(b->ctx, token.span, "this integer does not fit in s64");
    return LEAF(b, token.span, EXPR_INTEGER, .integer = value);
}

Expr *build_float(Builder *b, Token token) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); // the host program's may have a decimal comma
    if (!plain) fail_at(b->ctx, token.span, "out of memory");
    double value = strtod_l(token_start(token), NULL, plain);
    freelocale(plain);
    if (isinf(value)) report(b->ctx, token.span, "this number is too large for f64");
    return LEAF(b, token.span, EXPR_FLOAT, .real = value);
}

static char unescaped(char letter) {
    switch (letter) {
    case 'n': return '\n';
    case 't': return '\t';
    default: return letter;
    }
}

Expr *build_string(Builder *b, Token token) {
    char *decoded = NEW_ARRAY(b->ctx, char, token_length(token)), *next = decoded;
    for (const char *at = token_start(token) + 1; *at != '"'; at++) {
        if (*at == '\\')
            *next++ = unescaped(*++at);
        else
            *next++ = *at;
    }
    return LEAF(b, token.span, EXPR_STRING, .string = decoded);
}

static Expr *build_named_call(Builder *b, Span span, const char *name, Expr *const *values, int count) {
    ArgumentList arguments = {0};
    for (int i = 0; i < count; i++) PUSH(b->ctx, arguments, {.value = values[i]});
    return build_call(b, span, LEAF(b, span, EXPR_NAME, .name = name), arguments);
}

Expr *build_swizzle(Builder *b, Token token) {
    Expr *numbers[3];
    const char *at = token_start(token);
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        at = strpbrk(at, "<,") + 1;
        numbers[i] = LEAF(b, token.span, EXPR_INTEGER, .integer = strtol(at, NULL, 10));
    }
    return build_named_call(b, token.span, "swizzle", numbers, COUNT_OF(numbers));
}

Expr *build_swizzled(Builder *b, Token swizzle, Expr *layout) {
    Expr *parts[] = {build_swizzle(b, swizzle), layout};
    return build_named_call(b, SPAN(swizzle, *layout), "compose", parts, COUNT_OF(parts));
}

static int tallest_of(ExprList items) {
    int tallest = 0;
    FOR_EACH (item, items) tallest = larger(tallest, (*item)->height);
    return tallest;
}

Expr *build_list(Builder *b, Span span, ExprKind kind, ExprList items) {
    return NODE(b, span, tallest_of(items), kind, .items = items);
}

Expr *build_parentheses(Builder *b, Span span, ExprList items) {
    Expr *first = items.items[0];
    if (items.count > 1 || first->kind == EXPR_TUPLE) return build_list(b, span, EXPR_TUPLE, items);
    first->span = span;
    return first;
}

Expr *build_call(Builder *b, Span span, Expr *callee, ArgumentList arguments) {
    int tallest = callee->height;
    FOR_EACH (argument, arguments) tallest = larger(tallest, argument->value->height);
    return NODE(b, span, tallest, EXPR_CALL, .call = {callee, arguments});
}

Expr *build_index(Builder *b, Span span, Expr *base, ExprList items) {
    return NODE(b, span, larger(base->height, tallest_of(items)), EXPR_INDEX, .index = {base, items});
}

Expr *build_member(Builder *b, Expr *base, Token member) {
    member.span.start++; // past the dot
    return NODE(b, SPAN(*base, member), base->height, EXPR_MEMBER, .member = {base, build_name(b, member)});
}

Expr *build_unary(Builder *b, Token token, Operator op, Expr *operand) {
    return NODE(b, SPAN(token, *operand), operand->height, EXPR_UNARY, .unary = {op, operand});
}

#define PAIR(b, left, right, ...) NODE(b, SPAN(*(left), *(right)), larger((left)->height, (right)->height), __VA_ARGS__)

Expr *build_binary(Builder *b, Operator op, Expr *left, Expr *right) {
    return PAIR(b, left, right, EXPR_BINARY, .binary = {op, left, right});
}

Expr *build_layout(Builder *b, Expr *shape, Expr *stride) {
    return PAIR(b, shape, stride, EXPR_LAYOUT, .layout = {shape, stride});
}

Expr *build_range(Builder *b, Expr *low, Expr *high) {
    return PAIR(b, low, high, EXPR_RANGE, .range = {low, high});
}

Expr *build_conditional(Builder *b, Span span, Expr *condition, Expr *then, Expr *otherwise) {
    int tallest = larger(condition->height, larger(then->height, otherwise->height));
    return NODE(b, span, tallest, EXPR_CONDITIONAL, .conditional = {condition, then, otherwise});
}

// The grammar reads `f16[M,K]` as an index expression.
Variable build_variable(Builder *b, Name name, Expr *type, Expr *layout) {
    if (type->kind != EXPR_INDEX) return (Variable){.name = name, .element = type, .layout = layout};
    FOR_EACH (extent, type->index.items)
        if ((*extent)->kind == EXPR_RANGE) report(b->ctx, (*extent)->span, "expected an extent, not a range");
    return (Variable){name, type->index.base, type->index.items, layout};
}

// The grammar reads the parentheses of `assert(condition, "text")` as a tuple.
Assertion build_assertion(Expr *expr) {
    if (expr->kind == EXPR_TUPLE && expr->items.count == 2 && expr->items.items[1]->kind == EXPR_STRING)
        return (Assertion){expr->items.items[0], expr->items.items[1]->string};
    return (Assertion){.condition = expr};
}

Span build_head_end(Token left_brace) {
    uint32_t end = left_brace.span.start;
    while (isspace((unsigned char)left_brace.span.source->text[end - 1])) end--;
    return (Span){left_brace.span.source, end, end};
}

Stmt *build_stmt(Builder *b, Stmt stmt) {
    Stmt *node = NEW(b->ctx, Stmt);
    *node = stmt;
    return node;
}

Stmt *build_nested(Builder *b, Stmt *stmt, StmtList body) {
    FOR_EACH (inner, body) stmt->height = larger(stmt->height, (*inner)->height + 1);
    if (stmt->height >= NESTING_LIMIT) fail_too_deep(b, stmt->span);
    return stmt;
}

Stmt *build_else(Builder *b, Stmt *branch, StmtList otherwise) {
    branch->branch.otherwise = otherwise;
    return build_nested(b, branch, otherwise);
}

StmtList build_returning(Builder *b, Expr *result) {
    StmtList body = {0};
    PUSH(b->ctx, body, STMT(b, result->span, STMT_RETURN, .result = result));
    return body;
}

Decl *build_decl(Builder *b, Decl decl) {
    Decl *node = NEW(b->ctx, Decl);
    *node = decl;
    return node;
}

Decl *build_import(Builder *b, Token keyword, Token path) {
    return DECL(b, keyword, path, DECL_IMPORT, .import_path = build_string(b, path)->string);
}

Decl *build_check(Builder *b, Token keyword, Name kernel, ArgumentList settings, Block block) {
    FOR_EACH (setting, settings)
        if (!setting->name.text) report(b->ctx, setting->value->span, "a check's sizes are named, as in M=200");
    return DECL(b, keyword, block, DECL_CHECK, .check = {kernel, settings, block.body});
}
