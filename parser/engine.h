// The automaton that Lemon makes from grammar.y, with the means to look before a step is taken.
#ifndef TL_PARSER_ENGINE_H
#define TL_PARSER_ENGINE_H

#include "parser/build.h"

typedef struct yyParser Engine;

// The engine is large, so it lasts only for this call, and is not in the arena.
void engine_run(Builder *builder, void (*drive)(Engine *engine, void *user), void *user);
bool engine_accepts(const Engine *engine, int token_kind); // changes nothing
void engine_feed(Engine *engine, Token token);             // which it must accept

// Drops what has been read of the innermost statement or declaration, and returns how many `{` that left open. The
// engine must be reading a file.
int engine_abandon(Engine *engine);

#endif
