// Expressions as text.
#include "ir/tile/kernel.h"

#include <ctype.h>

// Shared subexpressions are written out each time, so a dump of a deep one is cut short.
enum { PRINT_LIMIT = 1 << 20 };

static void print(Text *text, Expr *a, size_t limit);

static void print_call(Text *text, const char *name, Expr *a, size_t limit) {
    text_printf(text, "%s(", name);
    for (int i = 0; i < a->operand_count; i++) {
        if (i) text_put(text, ", ");
        print(text, a->operands[i], limit);
    }
    if (a->op == EXPR_EXTRACT) text_printf(text, ", %d", (int)a->value);
    text_put(text, ")");
}

static void print_infix(Text *text, Expr *a, const char *const *separators, size_t limit) {
    text_put(text, "(");
    for (int i = 0; i < a->operand_count; i++) {
        if (i) text_printf(text, " %s ", separators[i - 1]);
        print(text, a->operands[i], limit);
    }
    text_put(text, ")");
}

static void print_sum(Text *text, Expr *a, size_t limit) {
    text_put(text, "(");
    for (int i = 0; i < a->operand_count; i++) {
        if (i) text_put(text, " + ");
        print(text, a->operands[i], limit);
        if (a->factors[i] != 1) text_printf(text, " * %lld", (long long)a->factors[i]);
    }
    if (a->value) text_printf(text, " + %lld", (long long)a->value);
    text_put(text, ")");
}

static void print_leaf(Text *text, Expr *a) {
    if (a->op == EXPR_CONST && type_is_float(a->type))
        text_printf(text, "%s(%.17g)", type_name(a->type), a->real);
    else if (a->op == EXPR_CONST)
        text_int(text, a->value);
    else if (a->op == EXPR_ELEMENT)
        text_printf(text, "%s#%d", a->tensor->name ? a->tensor->name : "", a->tensor->id);
    else if (a->name)
        text_put(text, a->name);
    else
        text_printf(text, "%c%d", a->op == EXPR_COORD ? 'c' : 'v', (int)a->value);
}

Expr *expr_as_printed(Expr *a) {
    while (a->op == EXPR_ASSUME || (a->op == EXPR_CAST && a->type == TYPE_S64 && !type_is_float(a->operands[0]->type)))
        a = a->operands[0];
    return a;
}

static void print(Text *text, Expr *a, size_t limit) {
    a = expr_as_printed(a);
    const char *spelling = expr_op_table[a->op].spelling;
    if (a->type == TYPE_BOOL && a->op == EXPR_AND) spelling = "&&";
    if (a->type == TYPE_BOOL && a->op == EXPR_OR) spelling = "||";
    if (a->type == TYPE_BOOL && a->op == EXPR_NOT) spelling = "!";
    if (text->length > limit)
        text_put(text, "...");
    else if (a->operand_count == 0)
        print_leaf(text, a);
    else if (a->op == EXPR_SUM)
        print_sum(text, a, limit);
    else if (a->op == EXPR_SELECT)
        print_infix(text, a, (const char *[]){"?", ":"}, limit);
    else if (a->op == EXPR_CAST)
        print_call(text, type_name(a->type), a, limit);
    else if (a->operand_count == 2 && !isalpha((unsigned char)spelling[0]))
        print_infix(text, a, &spelling, limit);
    else
        print_call(text, spelling, a, limit);
}

bool expr_print(Text *text, Expr *a) {
    size_t limit = text->length + PRINT_LIMIT;
    print(text, a, limit);
    return text->length <= limit;
}
