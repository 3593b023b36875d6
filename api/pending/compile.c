// Linked only while ir/passes/passes.h does not exist.
#include "api/compile.h"

#include <stdlib.h>
#include <string.h>

bool compile_source(const TlSource *source, Compilation *result) {
    (void)source;
    *result = (Compilation){.diagnostics = strdup("error: this build has no compiler\n")};
    return false;
}

bool compile_explained(const TlSource *source, Compilation *result) {
    return compile_source(source, result);
}

void compilation_free(Compilation *compilation) {
    free(compilation->diagnostics);
}
