// What the source of a kernel with given constants (`const N;`) says of it before their values are known.
#ifndef TL_RUNTIME_SIGNATURE_H
#define TL_RUNTIME_SIGNATURE_H

#include "runtime/tl.h"

enum { MAX_GIVEN_CONSTANTS = 64, NO_CONSTANT = -1 };

// What an argument says about a constant.
typedef enum ClueKind { CLUE_TYPE, CLUE_EXTENT, CLUE_INTEGER } ClueKind;

typedef struct Clue {
    ClueKind kind;
    int constant, parameter;
    int mode;          // of an extent, like what follows
    int type_constant; // that is the tensor's type, or NO_CONSTANT
    bool has_layout;   // so the argument may be a flat buffer, or packed along any mode
} Clue;

typedef struct Signature {
    const char *name;
    TlParameter *parameters;
    const char **type_texts; // by parameter, as the source has them
    const char **constants;
    const Clue *clues; // those of types come first
    int parameter_count, constant_count, clue_count;
    int member_parameter_count; // those that remain once the constants have values
} Signature;

const Signature *open_signature(const TlKernel *kernel); // NULL unless some of its constants still lack values

#endif
