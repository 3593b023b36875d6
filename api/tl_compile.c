// This has a file of its own, so that a test can put another in its place.
#include "api/load.h"

TlError *tl_compile(const TlSource *source, TlModule **module) {
    *module = NULL;
    TlError *error = compile_for_machine(source, (CompileOptions){.may_defer = true}, module);
    if (!error) return NULL;
    tl_free(*module);
    *module = NULL;
    return error;
}
