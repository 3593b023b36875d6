// Reads a header's formulas by precedence climbing, and numbers the names in them.
#include <string.h>

#include "runtime/header_reader.h"

int header_symbol(const KernelHeader *kernel, const char *name) {
    for (int symbol = 0; symbol < kernel->symbol_count; symbol++)
        if (!strcmp(kernel->symbols[symbol], name)) return symbol;
    return NO_SYMBOL;
}

int reader_intern(Reader *reader, const char *name) {
    KernelHeader *kernel = reader->kernel;
    int symbol = header_symbol(kernel, name);
    if (symbol != NO_SYMBOL) return symbol;
    *APPEND(reader, kernel->symbols, kernel->symbol_count, MAX_SYMBOLS, "names in a kernel") = name;
    return kernel->symbol_count - 1;
}

static const Formula *make(Reader *reader, Formula formula) {
    const Formula *parts[] = {formula.condition, formula.left, formula.right};
    for (int i = 0; i < 3; i++)
        if (parts[i] && parts[i]->depth >= formula.depth) formula.depth = parts[i]->depth + 1;
    if (formula.depth > MAX_FORMULA_DEPTH) reader_refuse(reader, "a formula is more than %d deep", MAX_FORMULA_DEPTH);
    return memcpy(reader_reserve(reader, sizeof formula), &formula, sizeof formula);
}

// A longer token comes before any that it starts with.
static const struct {
    const char *token;
    int precedence;
    FormulaKind kind;
} operators[] = {
    {"?", 0, FORMULA_CHOOSE},       {"||", 1, FORMULA_OR},         {"&&", 2, FORMULA_AND},
    {"|", 3, FORMULA_BIT_OR},       {"^", 4, FORMULA_BIT_XOR},     {"&", 5, FORMULA_BIT_AND},
    {"==", 6, FORMULA_EQUAL},       {"!=", 6, FORMULA_NOT_EQUAL},  {"<<", 8, FORMULA_SHIFT_LEFT},
    {">>", 8, FORMULA_SHIFT_RIGHT}, {"<=", 7, FORMULA_LESS_EQUAL}, {">=", 7, FORMULA_GREATER_EQUAL},
    {"<", 7, FORMULA_LESS},         {">", 7, FORMULA_GREATER},     {"+", 9, FORMULA_ADD},
    {"-", 9, FORMULA_SUBTRACT},     {"*", 10, FORMULA_MULTIPLY},   {"/", 10, FORMULA_DIVIDE},
    {"%", 10, FORMULA_REMAINDER},
};
enum { OPERATOR_COUNT = sizeof operators / sizeof *operators, UNARY_PRECEDENCE = 11 };

const Formula *reader_parenthesized(Reader *reader) {
    reader_expect(reader, "(");
    const Formula *formula = reader_formula(reader, 0);
    reader_expect(reader, ")");
    return formula;
}

int reader_list(Reader *reader, const Formula **items, int fewest, int most) {
    int count = 0;
    reader_expect(reader, "(");
    for (; !reader_accept(reader, ")"); count++) {
        if (count) reader_expect(reader, ",");
        if (count == most) reader_refuse(reader, "a list has more than %d items", most);
        items[count] = reader_formula(reader, 0);
    }
    if (count < fewest) reader_refuse(reader, "a list has fewer than %d items", fewest);
    return count;
}

static const Formula *read_let_name(Reader *reader) {
    reader->at++;
    int64_t index = reader_number(reader, 1);
    if (!reader->in_cost || index >= reader->kernel->let_count)
        reader_refuse(reader, "damaged header: $%lld means nothing here", (long long)index);
    return make(reader, (Formula){FORMULA_LET, .value = index});
}

static const Formula *read_unary(Reader *reader) {
    static const Formula zero = {.kind = FORMULA_NUMBER};
    if (reader_peek(reader) == '(') return reader_parenthesized(reader);
    if (*reader->at == '$') return read_let_name(reader);
    bool negated = reader_accept(reader, "-");
    if (is_digit(reader_peek(reader))) return make(reader, (Formula){.value = reader_number(reader, negated ? -1 : 1)});
    if (negated || reader_accept(reader, "!")) {
        const Formula *operand = reader_formula(reader, UNARY_PRECEDENCE);
        return make(reader, (Formula){negated ? FORMULA_SUBTRACT : FORMULA_EQUAL, .left = &zero, .right = operand});
    }
    const char *name = reader_name(reader);
    bool is_min = !strcmp(name, "min");
    if (reader_peek(reader) != '(' || (!is_min && strcmp(name, "max") != 0))
        return make(reader, (Formula){FORMULA_SYMBOL, .value = reader_intern(reader, name)});
    const Formula *pair[2];
    reader_list(reader, pair, 2, 2);
    return make(reader, (Formula){is_min ? FORMULA_MIN : FORMULA_MAX, .left = pair[0], .right = pair[1]});
}

const Formula *reader_formula(Reader *reader, int precedence) {
    if (++reader->nesting > 2 * MAX_FORMULA_DEPTH)
        reader_refuse(reader, "a formula is more than %d deep", MAX_FORMULA_DEPTH);
    const Formula *left = read_unary(reader);
    for (;;) {
        const char *start = reader->at;
        char next = reader_peek(reader);
        int found = 0;
        while (found < OPERATOR_COUNT &&
               (operators[found].token[0] != next || !reader_accept(reader, operators[found].token)))
            found++;
        if (found == OPERATOR_COUNT || operators[found].precedence < precedence) {
            reader->at = start;
            reader->nesting--;
            return left;
        }
        Formula formula = {operators[found].kind, .left = left};
        if (formula.kind == FORMULA_CHOOSE) {
            formula.condition = left;
            formula.left = reader_formula(reader, 0);
            reader_expect(reader, ":");
        }
        formula.right = reader_formula(reader, formula.condition ? 0 : operators[found].precedence + 1);
        left = make(reader, formula);
    }
}
