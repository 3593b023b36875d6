// Splits PTX text into tokens, and reads the values of numbers and strings. A mnemonic is one word, dots and all.
#include "sim/scanner.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TOKEN_SHOWN = 100 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}

static unsigned digit_value(char c) {
    if (is_digit(c)) return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)((c | 0x20) - 'a' + 10) : 16;
}

void sim_refuse(const Scanner *scanner, const PtxToken *token, const char *problem) {
    if (scanner->file)
        sim_say(scanner->failure, "%s:%u:%u: error: %s", scanner->file, scanner->line, scanner->column, problem);
    else
        sim_say(scanner->failure, "PTX line %u: error: %s", token->line, problem);
    int shown = token->length < MAX_TOKEN_SHOWN ? (int)token->length : MAX_TOKEN_SHOWN;
    if (shown)
        sim_say(scanner->failure, ": '%.*s'", shown, token->text);
    else
        sim_say(scanner->failure, " at the end of the text");
    if (scanner->file) sim_say(scanner->failure, " [PTX line %u]", token->line);
    sim_escape(scanner->failure);
}

static const char *skip_blanks(const char *at, uint32_t *line) {
    for (;;) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n') {
            *line += *at++ == '\n';
        } else if (!strncmp(at, "//@scatter.", strlen("//@scatter."))) { // an instruction for the simulator alone
            return at + strlen("//@");
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at && *at != '\n') at++;
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && (at[0] != '*' || at[1] != '/'); at++) *line += *at == '\n';
            if (*at) at += 2;
        } else {
            return at;
        }
    }
}

static const char *end_of_word(const char *at) {
    for (;;) {
        if (is_name_character(*at) || *at == '.')
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

PtxToken sim_take(Scanner *scanner) {
    PtxToken taken = scanner->token, *next = &scanner->token;
    const char *at = next->text = skip_blanks(taken.text + taken.length, &next->line);
    if (!*at) {
        next->kind = TOKEN_END;
    } else if (is_name_character(*at)) {
        next->kind = is_digit(*at) ? TOKEN_NUMBER : TOKEN_WORD;
        at = end_of_word(at);
        bool is_decimal =
            next->kind == TOKEN_NUMBER && (is_digit(next->text[1]) || next->text[0] != '0' || next->text[1] == '.');
        if (is_decimal && (at[-1] | 0x20) == 'e' && (*at == '-' || *at == '+')) at = end_of_word(at + 1);
    } else if (*at == '.') {
        next->kind = TOKEN_DIRECTIVE;
        for (at++; is_name_character(*at);) at++;
    } else if (*at == '"') {
        next->kind = TOKEN_STRING;
        for (at++; *at && *at != '"' && *at != '\n'; at++) at += at[0] == '\\' && at[1];
        next->length = (size_t)(at - next->text);
        if (*at++ != '"') sim_refuse(scanner, next, "this string has no end");
    } else {
        next->kind = TOKEN_MARK;
        at++;
    }
    next->length = (size_t)(at - next->text);
    return taken;
}

void sim_start_scanner(Scanner *scanner, Failure *failure, const char *text) {
    *scanner = (Scanner){.failure = failure, .token = {.text = text, .line = 1}};
    sim_take(scanner);
}

PtxToken sim_take_kind(Scanner *scanner, TokenKind kind) {
    static const char *const problems[] = {[TOKEN_WORD] = "expected a name",
                                           [TOKEN_DIRECTIVE] = "expected a directive",
                                           [TOKEN_NUMBER] = "expected a number",
                                           [TOKEN_STRING] = "expected a string"};
    if (scanner->token.kind != kind) sim_refuse(scanner, &scanner->token, problems[kind]);
    return sim_take(scanner);
}

bool sim_token_is(const PtxToken *token, const char *text) {
    return token->text[0] == text[0] && strlen(text) == token->length && !memcmp(token->text, text, token->length);
}

bool sim_accept(Scanner *scanner, const char *text) {
    if (!sim_token_is(&scanner->token, text)) return false;
    sim_take(scanner);
    return true;
}

void sim_expect(Scanner *scanner, const char *text) {
    if (sim_accept(scanner, text)) return;
    char problem[] = "expected '?' here";
    *strchr(problem, '?') = text[0];
    sim_refuse(scanner, &scanner->token, problem);
}

static uint64_t read_digits(const Scanner *scanner, const PtxToken *token, size_t start, unsigned base) {
    size_t end = token->length - (token->text[token->length - 1] == 'U');
    uint64_t value = 0;
    if (start >= end) sim_refuse(scanner, token, "this is not a number");
    for (size_t i = start; i < end; i++) {
        unsigned digit = digit_value(token->text[i]);
        if (digit >= base || value > (UINT64_MAX - digit) / base)
            sim_refuse(scanner, token, "this is not an integer of 64 bits");
        value = value * base + digit;
    }
    return value;
}

static int prefix_of(const PtxToken *token) {
    return token->length > 1 && token->text[0] == '0' ? token->text[1] | 0x20 : 0;
}

static uint64_t integer_of(const Scanner *scanner, const PtxToken *token) {
    int prefix = prefix_of(token);
    if (prefix == 'x' || prefix == 'b') return read_digits(scanner, token, 2, prefix == 'x' ? 16 : 2);
    return read_digits(scanner, token, 0, prefix ? 8 : 10);
}

uint64_t sim_take_integer(Scanner *scanner) {
    bool negative = sim_accept(scanner, "-");
    PtxToken token = sim_take_kind(scanner, TOKEN_NUMBER);
    uint64_t value = integer_of(scanner, &token);
    return negative ? -value : value;
}

uint32_t sim_take_count(Scanner *scanner, uint32_t limit) {
    PtxToken token = scanner->token;
    uint64_t value = sim_take_integer(scanner);
    if (value > limit) sim_refuse(scanner, &token, "this number is out of range");
    return (uint32_t)value;
}

// Written out because strtod follows the locale of the program that we are a part of.
static double decimal_of(const Scanner *scanner, const PtxToken *token) {
    const char *at = token->text;
    long double value = 0, scale = 1;
    for (; is_digit(*at); at++) value = value * 10 + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++, scale *= 10) value = value * 10 + (*at - '0');
    if ((*at | 0x20) == 'e') {
        char *end;
        long exponent = strtol(at + 1, &end, 10);
        at = end;
        if (exponent < -999 || exponent > 999) sim_refuse(scanner, token, "this number is out of range");
        for (; exponent > 0; exponent--) value *= 10;
        for (; exponent < 0; exponent++) scale *= 10;
    }
    if (at != token->text + token->length) sim_refuse(scanner, token, "this is not a number");
    return (double)(value / scale);
}

uint64_t sim_take_immediate(Scanner *scanner, int float_bits) {
    bool negative = sim_accept(scanner, "-");
    PtxToken token = sim_take_kind(scanner, TOKEN_NUMBER);
    int prefix = prefix_of(&token);
    union {
        uint64_t bits;
        double value;
    } wide;
    union {
        uint32_t bits;
        float value;
    } narrow;
    if (prefix == 'f') {
        narrow.bits = (uint32_t)read_digits(scanner, &token, 2, 16);
        wide.value = narrow.value;
    } else if (prefix == 'd') {
        wide.bits = read_digits(scanner, &token, 2, 16);
        narrow.value = (float)wide.value;
    } else if (prefix != 'x' && (memchr(token.text, '.', token.length) || memchr(token.text, 'e', token.length))) {
        wide.value = decimal_of(scanner, &token);
        narrow.value = (float)wide.value;
    } else {
        uint64_t value = integer_of(scanner, &token);
        return negative ? -value : value;
    }
    bool is_double = float_bits ? float_bits == 64 : prefix != 'f';
    return is_double ? wide.bits ^ (uint64_t)negative << 63 : narrow.bits ^ (uint32_t)negative << 31;
}

char *sim_take_string(Scanner *scanner, Pool *pool) {
    PtxToken token = sim_take_kind(scanner, TOKEN_STRING);
    char *text = sim_allocate(pool, token.length, 1), *out = text;
    for (const char *at = token.text + 1, *end = token.text + token.length - 1; at < end;) {
        if (*at != '\\') {
            *out++ = *at++;
            continue;
        }
        bool is_hex = *++at == 'x';
        unsigned base = is_hex ? 16 : 8, value = 0;
        int digits = 0;
        for (at += is_hex; digits < (is_hex ? 2 : 3) && digit_value(*at) < base; digits++)
            value = value * base + digit_value(*at++);
        if (!digits && !is_hex) {
            value = *at == 'n' ? '\n' : *at == 't' ? '\t' : (unsigned char)*at;
            at++;
        }
        *out++ = (char)value;
    }
    return text;
}
