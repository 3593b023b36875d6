// The names that a kernel's parameters, extents and strides have as fields of a C or C++ struct.
#ifndef TL_CLI_TLC_FIELDS_H
#define TL_CLI_TLC_FIELDS_H

#include <stdio.h>

#include "runtime/header.h"

typedef struct Field {
    const char *name; // in the launch header, such as "A.stride0"
    int underscores;  // that follow it in C
} Field;

typedef struct Fields {
    Field items[TL_MAX_PARAMETERS + MAX_SYMBOLS];
    int count;
} Fields;

// Gives each field a spelling that is its own and that neither language reserves. A name that is fine stays as it is.
void fields_settle(Fields *fields);
// Prints the field that has this name in the launch header, between two texts.
void print_field(FILE *file, const Fields *fields, const char *before, const char *name, const char *after);

#endif
