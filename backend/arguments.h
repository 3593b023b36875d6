// The PTX parameters that the entries of one launch share: pointers and scalars in source order, then the other symbols
// in the order of their first use, then the tensor maps of each entry in turn.
#ifndef TL_BACKEND_ARGUMENTS_H
#define TL_BACKEND_ARGUMENTS_H

#include "ir/thread/thread.h"
#include "lang/map.h"

typedef enum ArgumentKind { ARGUMENT_POINTER, ARGUMENT_SCALAR, ARGUMENT_SYMBOL } ArgumentKind;

typedef struct Argument {
    ArgumentKind kind;
    const char *name;      // in the header
    const char *parameter; // in PTX
    bool wide;             // it has 64 bits, not 32
} Argument;

typedef struct Arguments {
    VEC(Argument *) values;
    Map by_symbol;
    VEC(const MapRequest *) maps;
} Arguments;

void arguments_start(Context *ctx, Arguments *arguments, const Kernel *kernel);
const Argument *arguments_use(Context *ctx, Arguments *arguments, Expr *symbol);
const char *arguments_map_parameter(Context *ctx, int number);
void arguments_declare(Text *text, const Arguments *arguments); // the list after an entry's name

#endif
