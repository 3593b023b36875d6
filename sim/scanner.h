// The tokens of PTX text.
#ifndef TL_SIM_SCANNER_H
#define TL_SIM_SCANNER_H

#include "sim/support.h"

#include <stdbool.h>

typedef enum TokenKind { TOKEN_END, TOKEN_WORD, TOKEN_DIRECTIVE, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK } TokenKind;

typedef struct PtxToken {
    TokenKind kind;
    const char *text;
    size_t length;
    uint32_t line;
} PtxToken;

typedef struct Scanner {
    Failure *failure;
    const char *file; // of the source that the text now stands for, or NULL
    uint32_t line, column;
    PtxToken token; // the next one to be taken
} Scanner;

void sim_start_scanner(Scanner *scanner, Failure *failure, const char *text);
_Noreturn void sim_refuse(const Scanner *scanner, const PtxToken *token, const char *problem);

PtxToken sim_take(Scanner *scanner);
PtxToken sim_take_kind(Scanner *scanner, TokenKind kind);
bool sim_token_is(const PtxToken *token, const char *text);
bool sim_accept(Scanner *scanner, const char *text);
void sim_expect(Scanner *scanner, const char *text);

uint64_t sim_take_integer(Scanner *scanner); // with any sign
uint32_t sim_take_count(Scanner *scanner, uint32_t limit);
uint64_t sim_take_immediate(Scanner *scanner, int float_bits); // a float becomes this wide; 0 leaves it as written
char *sim_take_string(Scanner *scanner, Pool *pool);

#endif
