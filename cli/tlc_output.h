// The forms in which tlc writes a compilation: PTX, a cubin, a C header, and a rule for make.
#ifndef TL_CLI_TLC_OUTPUT_H
#define TL_CLI_TLC_OUTPUT_H

#include <stdio.h>

#include "api/compile.h"

typedef struct Output {
    const char *path; // NULL is the standard output; a name that ends in .cubin is assembled
    bool header;      // a C header instead of PTX
    bool rule;        // also write the files read as a rule, to `path` with the suffix .d
} Output;

TlError *write_compilation(const Compilation *compilation, const Output *output);
TlError *write_text(const char *path, const char *text); // `path` as in Output

void print_c_header(FILE *file, const TlModule *module);

#endif
