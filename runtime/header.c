// Reads the comment header of a .ptx file. The text may be anything: every count is capped, and the first fault
// unwinds to header_read with an error that gives its line.
#include "runtime/header.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/element.h"
#include "runtime/error.h"

enum { MAX_FORMULA_DEPTH = 400, MAX_NAME_LENGTH = 1024, MAX_KERNELS = 65536 };

typedef struct HeaderBlock {
    struct HeaderBlock *next;
    max_align_t data[];
} HeaderBlock;

typedef struct Reader {
    Header *header;
    KernelHeader *kernel;
    const char *path, *at;
    int line, nesting;
    TlError *error;
    jmp_buf failed;
} Reader;

__attribute__((format(printf, 2, 3))) static _Noreturn void refuse(Reader *reader, const char *format, ...) {
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    reader->error = error_new(TL_ERROR_FORMAT, "%s:%d: %s", reader->path, reader->line, text);
    longjmp(reader->failed, 1);
}

static void *reserve(Reader *reader, size_t bytes) {
    HeaderBlock *block = calloc(1, sizeof *block + bytes);
    if (!block) refuse(reader, "out of host memory");
    block->next = reader->header->blocks;
    reader->header->blocks = block;
    return block->data;
}

// An array's capacity is its count rounded up to a power of two.
static void *grow(Reader *reader, void *items, int count, size_t size, int limit, const char *what) {
    if (count == limit) refuse(reader, "more than %d %s", limit, what);
    if (count & (count - 1)) return items;
    void *larger = reserve(reader, size * (size_t)(count ? 2 * count : 1));
    return count ? memcpy(larger, items, size * (size_t)count) : larger;
}
#define APPEND(reader, items, count, limit, what)                                                                      \
    ((items) = grow(reader, (void *)(items), count, sizeof *(items), limit, what), &(items)[(count)++])

static char *text_since(Reader *reader, const char *start) {
    size_t length = (size_t)(reader->at - start);
    return memcpy(reserve(reader, length + 1), start, length);
}

// ---- Tokens

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c == '.';
}

static char peek(Reader *reader) {
    reader->at += strspn(reader->at, " \t\r");
    return *reader->at;
}

static bool accept(Reader *reader, const char *token) {
    size_t length = strlen(token);
    if (peek(reader) != token[0] || strncmp(reader->at, token, length) != 0) return false;
    if (is_name_character(token[length - 1]) && is_name_character(reader->at[length])) return false;
    reader->at += length;
    return true;
}

static void expect(Reader *reader, const char *token) {
    if (!accept(reader, token)) refuse(reader, "damaged header: expected '%s'", token);
}

static const char *read_name(Reader *reader) {
    if (is_digit(peek(reader)) || !is_name_character(*reader->at)) refuse(reader, "damaged header: expected a name");
    const char *start = reader->at;
    while (is_name_character(*reader->at)) reader->at++;
    if (reader->at - start > MAX_NAME_LENGTH) refuse(reader, "a name is longer than %d bytes", MAX_NAME_LENGTH);
    return text_since(reader, start);
}

static int64_t read_number(Reader *reader, int sign) {
    if (!is_digit(peek(reader))) refuse(reader, "damaged header: expected a number");
    int64_t value = 0;
    for (; is_digit(*reader->at); reader->at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign * (*reader->at - '0'), &value))
            refuse(reader, "a number does not fit in 64 bits");
    return value;
}

static const char *read_quoted(Reader *reader) {
    expect(reader, "\"");
    const char *start = reader->at;
    reader->at += strcspn(start, "\"\n");
    char *text = text_since(reader, start), *to = text;
    expect(reader, "\"");
    for (const char *from = text; *from; from++) {
        bool escaped = from[0] == '\\' && from[1] == 'x' && strspn(from + 2, "0123456789abcdefABCDEF") >= 2;
        *to++ = (char)(escaped ? strtol((char[]){from[2], from[3], 0}, NULL, 16) : *from);
        if (escaped) from += 3;
    }
    *to = 0;
    return text;
}

// ---- Formulas

int header_symbol(const KernelHeader *kernel, const char *name) {
    for (int symbol = 0; symbol < kernel->symbol_count; symbol++)
        if (!strcmp(kernel->symbols[symbol], name)) return symbol;
    return NO_SYMBOL;
}

static int intern(Reader *reader, const char *name) {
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
    if (formula.depth > MAX_FORMULA_DEPTH) refuse(reader, "a formula is more than %d deep", MAX_FORMULA_DEPTH);
    return memcpy(reserve(reader, sizeof formula), &formula, sizeof formula);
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

static const Formula *read_formula(Reader *reader, int precedence);

static const Formula *read_parenthesized(Reader *reader) {
    expect(reader, "(");
    const Formula *formula = read_formula(reader, 0);
    expect(reader, ")");
    return formula;
}

// Reads "(a, b, ...)" and returns how many there were.
static int read_list(Reader *reader, const Formula **items, int fewest, int most) {
    int count = 0;
    expect(reader, "(");
    for (; !accept(reader, ")"); count++) {
        if (count) expect(reader, ",");
        if (count == most) refuse(reader, "a list has more than %d items", most);
        items[count] = read_formula(reader, 0);
    }
    if (count < fewest) refuse(reader, "a list has fewer than %d items", fewest);
    return count;
}

static const Formula *read_unary(Reader *reader) {
    static const Formula zero = {.kind = FORMULA_NUMBER};
    if (peek(reader) == '(') return read_parenthesized(reader);
    bool negated = accept(reader, "-");
    if (is_digit(peek(reader))) return make(reader, (Formula){.value = read_number(reader, negated ? -1 : 1)});
    if (negated || accept(reader, "!")) {
        const Formula *operand = read_formula(reader, UNARY_PRECEDENCE);
        return make(reader, (Formula){negated ? FORMULA_SUBTRACT : FORMULA_EQUAL, .left = &zero, .right = operand});
    }
    const char *name = read_name(reader);
    bool is_min = !strcmp(name, "min");
    if (peek(reader) != '(' || (!is_min && strcmp(name, "max") != 0))
        return make(reader, (Formula){FORMULA_SYMBOL, .value = intern(reader, name)});
    const Formula *pair[2];
    read_list(reader, pair, 2, 2);
    return make(reader, (Formula){is_min ? FORMULA_MIN : FORMULA_MAX, .left = pair[0], .right = pair[1]});
}

static const Formula *read_formula(Reader *reader, int precedence) {
    if (++reader->nesting > 2 * MAX_FORMULA_DEPTH) refuse(reader, "a formula is more than %d deep", MAX_FORMULA_DEPTH);
    const Formula *left = read_unary(reader);
    for (;;) {
        const char *start = reader->at;
        int found = 0;
        while (found < OPERATOR_COUNT && !accept(reader, operators[found].token)) found++;
        if (found == OPERATOR_COUNT || operators[found].precedence < precedence) {
            reader->at = start;
            reader->nesting--;
            return left;
        }
        Formula formula = {operators[found].kind, .left = left};
        if (formula.kind == FORMULA_CHOOSE) {
            formula.condition = left;
            formula.left = read_formula(reader, 0);
            expect(reader, ":");
        }
        formula.right = read_formula(reader, formula.condition ? 0 : operators[found].precedence + 1);
        left = make(reader, formula);
    }
}

// Reads "(1, 2, ...)": exactly `count` numbers from `lowest` to `highest`.
static void read_numbers(Reader *reader, uint32_t *numbers, int count, int64_t lowest, int64_t highest) {
    expect(reader, "(");
    for (int i = 0; i < count; i++) {
        if (i) expect(reader, ",");
        int64_t number = read_number(reader, 1);
        if (number < lowest || number > highest)
            refuse(reader, "%lld is not between %lld and %lld", (long long)number, (long long)lowest,
                   (long long)highest);
        numbers[i] = (uint32_t)number;
    }
    expect(reader, ")");
}

// ---- Lines

static int find_operand(const KernelHeader *kernel, const char *name) {
    for (int i = 0; i < kernel->operand_count; i++)
        if (!strcmp(kernel->operands[i].parameter.name, name)) return i;
    return -1;
}

static Operand *add_operand(Reader *reader, const char *name, TlRole role) {
    KernelHeader *kernel = reader->kernel;
    if (strchr(name, '.') || find_operand(kernel, name) >= 0) refuse(reader, "damaged header: nothing binds %s", name);
    Operand *operand = APPEND(reader, kernel->operands, kernel->operand_count, TL_MAX_PARAMETERS, "parameters");
    *operand = (Operand){{name, role, TL_S64, TL_SCALAR_RANK, "", ""}, .symbol = NO_SYMBOL};
    return operand;
}

static TlType read_type(Reader *reader) {
    const char *name = read_name(reader);
    TlType type = tl_type_named(name);
    if (!type) refuse(reader, "unknown type %s", name);
    return type;
}

// What stands between the list's parentheses.
static const char *list_text_since(Reader *reader, const char *start) {
    char *text = text_since(reader, start + strcspn(start, "(") + 1);
    text[strlen(text) - 1] = 0;
    return text;
}

static void read_tensor(Reader *reader) {
    Operand *tensor = add_operand(reader, read_name(reader), TL_OUT);
    TlParameter *parameter = &tensor->parameter;
    if (accept(reader, "in"))
        parameter->role = TL_IN;
    else if (accept(reader, "inout"))
        parameter->role = TL_INOUT;
    else if (accept(reader, "zeroed"))
        tensor->scratch = tensor->zeroed = true;
    else if (accept(reader, "scratch"))
        tensor->scratch = true;
    else
        expect(reader, "out");
    parameter->type = read_type(reader);
    expect(reader, "shape");
    const char *start = reader->at;
    parameter->rank = read_list(reader, tensor->shape, 0, TL_MAX_RANK);
    parameter->shape = list_text_since(reader, start);
    expect(reader, "stride");
    start = reader->at;
    read_list(reader, tensor->strides, parameter->rank, parameter->rank);
    parameter->strides = list_text_since(reader, start);
    size_t size = strlen(parameter->name) + sizeof ".address";
    char *address = reserve(reader, size);
    snprintf(address, size, "%s.address", parameter->name);
    tensor->symbol = intern(reader, address);
}

static void read_scalar(Reader *reader) {
    Operand *scalar = add_operand(reader, read_name(reader), TL_SCALAR);
    scalar->parameter.type = read_type(reader);
    if (!element_is_float(scalar->parameter.type)) scalar->symbol = intern(reader, scalar->parameter.name);
}

static void read_require(Reader *reader) {
    KernelHeader *kernel = reader->kernel;
    Requirement *added =
        APPEND(reader, kernel->requirements, kernel->requirement_count, MAX_REQUIREMENTS, "conditions");
    added->condition = read_formula(reader, 0);
    added->text = read_quoted(reader);
}

static void read_realign(Reader *reader) {
    int index = find_operand(reader->kernel, read_name(reader));
    Operand *operand = index < 0 ? NULL : &reader->kernel->operands[index];
    if (!operand || operand->parameter.role != TL_IN || operand->parameter.rank != 2 ||
        tl_type_bits(operand->parameter.type) < 8 || operand->strides[0]->kind != FORMULA_SYMBOL)
        refuse(reader, "only an input of rank 2, with a pitch of its own, can be realigned");
    expect(reader, "when");
    operand->realign_when = read_parenthesized(reader);
}

static void read_grid(Reader *reader) {
    read_list(reader, reader->kernel->grid, 3, 3);
}

static void read_cluster(Reader *reader) {
    read_numbers(reader, reader->kernel->cluster, 3, 1, 16);
}

static const MapRecipe *read_map(Reader *reader) {
    MapRecipe *map = reserve(reader, sizeof *map);
    expect(reader, "when");
    map->when = read_parenthesized(reader);
    expect(reader, "bytes");
    read_numbers(reader, &map->constant.element_bytes, 1, 1, 8);
    expect(reader, "extents");
    int rank = read_list(reader, map->extents, 1, TENSOR_MAP_MAX_RANK);
    map->constant.rank = (uint32_t)rank;
    expect(reader, "strides");
    read_list(reader, map->strides, rank - 1, rank - 1);
    expect(reader, "box");
    read_numbers(reader, map->constant.box, rank, 1, 256);
    expect(reader, "swizzle");
    read_numbers(reader, &map->constant.swizzle_bytes, 1, 0, 128);
    uint32_t bytes = map->constant.element_bytes, swizzle = map->constant.swizzle_bytes;
    if ((bytes & (bytes - 1)) || (swizzle & (swizzle - 1)) || swizzle % 32) refuse(reader, "no such tensor map");
    return map;
}

static void read_argument(Reader *reader) {
    static const char *const kinds[] = {"pointer", "s32", "s64", "scalar", "map"};
    KernelHeader *kernel = reader->kernel;
    PtxParameter *added =
        APPEND(reader, kernel->ptx_parameters, kernel->ptx_parameter_count, MAX_PTX_PARAMETERS, "arguments");
    while (added->kind < PASS_MAP && !accept(reader, kinds[added->kind])) added->kind++;
    if (added->kind == PASS_MAP) expect(reader, kinds[PASS_MAP]);
    peek(reader);
    const char *start = reader->at;
    if (added->kind == PASS_S32 || added->kind == PASS_S64)
        added->value = read_formula(reader, 0);
    else
        read_name(reader);
    added->text = text_since(reader, start);
    if (added->kind == PASS_MAP) added->map = read_map(reader);
}

static void read_entry(Reader *reader) {
    KernelHeader *kernel = reader->kernel;
    Entry *entry = APPEND(reader, kernel->entries, kernel->entry_count, MAX_ENTRIES, "entries");
    entry->name = read_name(reader);
    expect(reader, "threads");
    read_numbers(reader, &entry->threads, 1, 1, 1024);
    expect(reader, "shared");
    read_numbers(reader, &entry->shared_bytes, 1, 0, INT32_MAX);
    expect(reader, "when");
    entry->when = read_parenthesized(reader);
}

// ---- Kernels

// A name that no parameter binds becomes a parameter itself.
static void add_free_extents(Reader *reader) {
    KernelHeader *kernel = reader->kernel;
    bool bound[MAX_SYMBOLS] = {[SM_COUNT_SYMBOL] = true};
    for (int i = 0; i < kernel->operand_count; i++) {
        const Operand *operand = &kernel->operands[i];
        if (operand->symbol != NO_SYMBOL) bound[operand->symbol] = true;
        for (int mode = 0; mode < operand->parameter.rank; mode++) {
            if (operand->strides[mode]->kind == FORMULA_SYMBOL) bound[operand->strides[mode]->value] = true;
            if (operand->shape[mode]->kind == FORMULA_SYMBOL && !operand->scratch)
                bound[operand->shape[mode]->value] = true;
        }
    }
    for (int symbol = 0; symbol < kernel->symbol_count; symbol++)
        if (!bound[symbol]) add_operand(reader, kernel->symbols[symbol], TL_EXTENT)->symbol = symbol;
}

static void put_scratch_last(Reader *reader) {
    KernelHeader *kernel = reader->kernel;
    Operand *sorted = reserve(reader, (size_t)kernel->operand_count * sizeof *sorted), *next = sorted;
    kernel->parameters = reserve(reader, (size_t)kernel->operand_count * sizeof *kernel->parameters);
    for (int scratch = 0; scratch < 2; scratch++)
        for (int i = 0; i < kernel->operand_count; i++) {
            if (kernel->operands[i].scratch != scratch) continue;
            *next++ = kernel->operands[i];
            if (!scratch) kernel->parameters[kernel->parameter_count++] = kernel->operands[i].parameter;
        }
    kernel->operands = sorted;
}

static void place_ptx_parameter(Reader *reader, PtxParameter *parameter) {
    KernelHeader *kernel = reader->kernel;
    parameter->size = parameter->kind == PASS_MAP ? TENSOR_MAP_BYTES : parameter->kind == PASS_S32 ? 4 : 8;
    if (!parameter->value) {
        parameter->operand = find_operand(kernel, parameter->text);
        if (parameter->operand < 0) refuse(reader, "damaged header: no parameter is named %s", parameter->text);
        const Operand *operand = &kernel->operands[parameter->operand];
        if (operand_is_tensor(operand) == (parameter->kind == PASS_SCALAR))
            refuse(reader, "damaged header: %s is passed as the wrong kind", parameter->text);
        if (parameter->kind == PASS_SCALAR && tl_type_bits(operand->parameter.type) < 64) parameter->size = 4;
    }
    int alignment = parameter->kind == PASS_MAP ? 64 : parameter->size;
    parameter->offset = (kernel->parameter_bytes + alignment - 1) / alignment * alignment;
    kernel->parameter_bytes = parameter->offset + parameter->size;
    if (kernel->parameter_bytes > MAX_PARAMETER_BYTES)
        refuse(reader, "the parameters of %s take more than %d bytes", kernel->name, MAX_PARAMETER_BYTES);
}

static void finish_kernel(Reader *reader) {
    KernelHeader *kernel = reader->kernel;
    if (!kernel) return;
    if (!kernel->grid[0] || !kernel->entry_count) refuse(reader, "kernel %s lacks a grid or an entry", kernel->name);
    add_free_extents(reader);
    put_scratch_last(reader);
    for (int i = 0; i < kernel->ptx_parameter_count; i++) place_ptx_parameter(reader, &kernel->ptx_parameters[i]);
}

static void read_kernel(Reader *reader) {
    finish_kernel(reader);
    Header *header = reader->header;
    reader->kernel = APPEND(reader, header->kernels, header->kernel_count, MAX_KERNELS, "kernels");
    *reader->kernel = (KernelHeader){.name = read_name(reader), .cluster = {1, 1, 1}};
    intern(reader, "sm_count");
}

static bool next_line(Reader *reader) {
    if (peek(reader) == 0) return false;
    if (*reader->at++ != '\n') refuse(reader, "damaged header: unexpected text at the end of the line");
    if (strncmp(reader->at, "//", 2) != 0) return false;
    reader->at += 2;
    reader->line++;
    return true;
}

static void read_line(Reader *reader) {
    static const struct {
        const char *word;
        void (*read)(Reader *);
    } lines[] = {{"kernel", read_kernel},   {"tensor", read_tensor},     {"scalar", read_scalar},
                 {"require", read_require}, {"grid", read_grid},         {"cluster", read_cluster},
                 {"realign", read_realign}, {"argument", read_argument}, {"entry", read_entry}};
    if (peek(reader) == '\n') return;
    for (size_t i = 0; i < (reader->kernel ? sizeof lines / sizeof *lines : 1); i++)
        if (accept(reader, lines[i].word)) {
            lines[i].read(reader);
            return;
        }
    refuse(reader, "damaged header: unknown line");
}

static void read_header(Reader *reader) {
    if (!accept(reader, "//") || !accept(reader, "tlc-ptx"))
        refuse(reader, "this is not PTX that tlc wrote: it does not start with '// tlc-ptx'");
    int64_t version = read_number(reader, 1);
    if (version != HEADER_VERSION)
        refuse(reader,
               "the header has version %lld, and tlc " TL_VERSION " reads version %d; upgrade tlc, or compile "
               "the .tl source again with this one",
               (long long)version, HEADER_VERSION);
    if (!next_line(reader)) refuse(reader, "damaged header: it has no target");
    expect(reader, "target");
    reader->header->target = read_name(reader);
    if (strncmp(reader->header->target, "sm_", 3) != 0) refuse(reader, "unknown target %s", reader->header->target);
    while (next_line(reader)) read_line(reader);
    finish_kernel(reader);
}

static void read_or_unwind(Reader *reader) {
    if (!setjmp(reader->failed)) read_header(reader);
}

TlError *header_read(const char *ptx, const char *path, Header *header) {
    *header = (Header){0};
    Reader reader = {.header = header, .path = path, .at = ptx, .line = 1};
    read_or_unwind(&reader);
    return reader.error;
}

void header_free(Header *header) {
    while (header->blocks) {
        HeaderBlock *block = header->blocks;
        header->blocks = block->next;
        free(block);
    }
}
