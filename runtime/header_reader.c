// The tokens of a header, and the memory that holds what is read.
#include "runtime/header_reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"

typedef struct HeaderBlock {
    struct HeaderBlock *next;
    max_align_t data[];
} HeaderBlock;

_Noreturn void reader_refuse(Reader *reader, const char *format, ...) {
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    reader->error = error_new(TL_ERROR_FORMAT, "%s:%d: %s", reader->path, reader->line, text);
    longjmp(reader->failed, 1);
}

void *reader_reserve(Reader *reader, size_t bytes) {
    HeaderBlock *block = calloc(1, sizeof *block + bytes);
    if (!block) reader_refuse(reader, "out of host memory");
    block->next = reader->header->blocks;
    reader->header->blocks = block;
    return block->data;
}

void header_free(Header *header) {
    while (header->blocks) {
        HeaderBlock *block = header->blocks;
        header->blocks = block->next;
        free(block);
    }
}

// An array's capacity is its count rounded up to a power of two.
void *reader_grow(Reader *reader, void *items, int count, size_t size, int limit, const char *what) {
    if (count == limit) reader_refuse(reader, "more than %d %s", limit, what);
    if (count & (count - 1)) return items;
    void *larger = reader_reserve(reader, size * (size_t)(count ? 2 * count : 1));
    return count ? memcpy(larger, items, size * (size_t)count) : larger;
}

char *reader_text_since(Reader *reader, const char *start) {
    size_t length = (size_t)(reader->at - start);
    return memcpy(reader_reserve(reader, length + 1), start, length);
}

static bool is_name_character(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c == '.';
}

char reader_peek(Reader *reader) {
    reader->at += strspn(reader->at, " \t\r");
    return *reader->at;
}

bool reader_accept(Reader *reader, const char *token) {
    size_t length = strlen(token);
    if (reader_peek(reader) != token[0] || strncmp(reader->at, token, length) != 0) return false;
    if (is_name_character(token[length - 1]) && is_name_character(reader->at[length])) return false;
    reader->at += length;
    return true;
}

void reader_expect(Reader *reader, const char *token) {
    if (!reader_accept(reader, token)) reader_refuse(reader, "damaged header: expected '%s'", token);
}

const char *reader_name(Reader *reader) {
    if (is_digit(reader_peek(reader)) || !is_name_character(*reader->at))
        reader_refuse(reader, "damaged header: expected a name");
    const char *start = reader->at;
    while (is_name_character(*reader->at)) reader->at++;
    if (reader->at - start > MAX_NAME_LENGTH) reader_refuse(reader, "a name is longer than %d bytes", MAX_NAME_LENGTH);
    return reader_text_since(reader, start);
}

int64_t reader_number(Reader *reader, int sign) {
    if (!is_digit(reader_peek(reader))) reader_refuse(reader, "damaged header: expected a number");
    int64_t value = 0;
    for (; is_digit(*reader->at); reader->at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign * (*reader->at - '0'), &value))
            reader_refuse(reader, "a number does not fit in 64 bits");
    return value;
}

const char *reader_quoted(Reader *reader) {
    reader_expect(reader, "\"");
    const char *start = reader->at;
    reader->at += strcspn(start, "\"\n");
    char *text = reader_text_since(reader, start), *to = text;
    reader_expect(reader, "\"");
    for (const char *from = text; *from; from++) {
        bool escaped = from[0] == '\\' && from[1] == 'x' && strspn(from + 2, "0123456789abcdefABCDEF") >= 2;
        *to++ = (char)(escaped ? strtol((char[]){from[2], from[3], 0}, NULL, 16) : *from);
        if (escaped) from += 3;
    }
    *to = 0;
    return text;
}

void reader_numbers(Reader *reader, uint32_t *numbers, int count, int64_t lowest, int64_t highest) {
    reader_expect(reader, "(");
    for (int i = 0; i < count; i++) {
        if (i) reader_expect(reader, ",");
        int64_t number = reader_number(reader, 1);
        if (number < lowest || number > highest)
            reader_refuse(reader, "%lld is not between %lld and %lld", (long long)number, (long long)lowest,
                          (long long)highest);
        numbers[i] = (uint32_t)number;
    }
    reader_expect(reader, ")");
}
