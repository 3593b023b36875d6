// Tokens, and the lexer that cuts them from a source.
#ifndef TL_PARSER_TOKEN_H
#define TL_PARSER_TOKEN_H

#include "lang/ast.h"
#include "parser/grammar.h" // TOKEN_*, made by Lemon

enum { TOKEN_END = 0, TOKEN_INVALID = -1 };

typedef struct Token {
    int kind;
    Operator op; // of an operator or an assignment
    Span span;
    const char *problem; // why a TOKEN_INVALID is one
} Token;

// The first token at or after `offset`.
Token lex(const Source *source, uint32_t offset);

static inline const char *token_start(Token token) {
    return token.span.source->text + token.span.start;
}
static inline int token_length(Token token) {
    return (int)(token.span.end - token.span.start);
}

#endif
