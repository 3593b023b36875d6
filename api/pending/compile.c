// Linked only while api/compile.c does not exist.
#include "api/compile.h"

#include <stdlib.h>
#include <string.h>

bool compile_source(const TlSource *source, Compilation *result) {
    (void)source;
    *result = (Compilation){.diagnostics = strdup("error: this build has no compiler\n")};
    return false;
}

void compilation_free(Compilation *compilation) {
    free(compilation->diagnostics);
}
