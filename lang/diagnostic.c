// Errors and notes: recording them, unwinding after one, and showing each under its line of source. They live
// outside the arena, so that a full arena can still be reported.
#include "lang/context.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_ERROR_LIMIT = 20, MESSAGE_LIMIT = 4000, EXCERPT_BYTES_BEFORE = 120, EXCERPT_BYTES_AFTER = 120 };

typedef struct Diagnostic {
    struct Diagnostic *next;
    bool is_note;
    Span span;
    char message[MESSAGE_LIMIT];
} Diagnostic;

PRINTF_LIKE(4, 0) static void record(Context *ctx, bool is_note, Span span, const char *format, va_list arguments) {
    ctx->error_count += !is_note;
    if (ctx->error_count > SHOWN_ERROR_LIMIT) return;
    Diagnostic *diagnostic = calloc(1, sizeof *diagnostic);
    if (!diagnostic) return;
    diagnostic->is_note = is_note;
    diagnostic->span = span;
    vsnprintf(diagnostic->message, sizeof diagnostic->message, format, arguments);
    *(ctx->last_diagnostic ? &ctx->last_diagnostic->next : &ctx->first_diagnostic) = diagnostic;
    ctx->last_diagnostic = diagnostic;
}

#define RECORD(ctx, is_note, span, format)                                                                             \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        record(ctx, is_note, span, format, arguments);                                                                 \
        va_end(arguments);                                                                                             \
    } while (0)

void report(Context *ctx, Span span, const char *format, ...) {
    RECORD(ctx, false, span, format);
}

void note(Context *ctx, Span span, const char *format, ...) {
    RECORD(ctx, true, span, format);
}

void fail_at(Context *ctx, Span span, const char *format, ...) {
    RECORD(ctx, false, span, format);
    unwind(ctx);
}

void fail(Context *ctx, const char *format, ...) {
    RECORD(ctx, false, ctx->at, format);
    unwind(ctx);
}

void unwind(Context *ctx) {
    longjmp(*ctx->recover, 1);
}

bool attempt(Context *ctx, void (*work)(void *), void *argument) {
    if (ctx->is_full) return false;
    jmp_buf here;
    jmp_buf *outer = ctx->recover;
    ctx->recover = &here;
    if (setjmp(here)) {
        ctx->recover = outer;
        return false;
    }
    work(argument);
    ctx->recover = outer;
    return true;
}

void diagnostics_clear(Context *ctx) {
    ctx->is_full = false;
    while (ctx->first_diagnostic) {
        Diagnostic *diagnostic = ctx->first_diagnostic;
        ctx->first_diagnostic = diagnostic->next;
        free(diagnostic);
    }
    ctx->last_diagnostic = NULL;
    ctx->error_count = 0;
}

// A control character in the source must not reach the terminal as one.
static void put_visible(FILE *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        fputc((byte < ' ' && byte != '\t') || byte == 0x7f ? '?' : byte, out);
    }
}

static bool ends_line(const Source *source, uint32_t at) {
    const char *text = source->text + at;
    return at >= source->length || text[0] == '\n' || (text[0] == '\r' && text[1] == '\n');
}

// The span's first line, cut short if it is very long, with a caret line below it.
static void put_excerpt(FILE *out, Span span) {
    const char *text = span.source->text;
    uint32_t first = span.start, last = span.start;
    while (first > 0 && text[first - 1] != '\n' &&
           (span.start - first < EXCERPT_BYTES_BEFORE || continues_character(text[first])))
        first--;
    while (!ends_line(span.source, last) &&
           (last - span.start < EXCERPT_BYTES_AFTER || continues_character(text[last])))
        last++;
    bool is_cut = first > 0 && text[first - 1] != '\n';
    fputs(is_cut ? "    ..." : "    ", out);
    put_visible(out, text + first, last - first);
    fputs(ends_line(span.source, last) ? "\n" : "...\n", out);
    fputs(is_cut ? "       " : "    ", out);
    for (uint32_t at = first; at < span.start; at++)
        if (!continues_character(text[at])) fputc(text[at] == '\t' ? '\t' : ' ', out);
    fputc('^', out);
    for (uint32_t at = span.start + 1; at < span.end && at < last; at++)
        if (!continues_character(text[at])) fputc('~', out);
    fputc('\n', out);
}

char *diagnostics_render(const Context *ctx) {
    char *rendered = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&rendered, &length);
    if (!out) return NULL;
    for (const Diagnostic *diagnostic = ctx->first_diagnostic; diagnostic; diagnostic = diagnostic->next) {
        Span span = diagnostic->span;
        if (span.source) {
            Position position = span_position(span);
            fprintf(out, "%s:%d:%d: ", span.source->path, position.line, position.column);
        }
        fprintf(out, "%s: %s\n", diagnostic->is_note ? "note" : "error", diagnostic->message);
        if (span.source) put_excerpt(out, span);
    }
    if (ctx->error_count > SHOWN_ERROR_LIMIT)
        fprintf(out, "note: %d more errors are not shown\n", ctx->error_count - SHOWN_ERROR_LIMIT);
    fclose(out);
    return rendered;
}
