// tl_compile: from .tl source to a loaded module.
#include "api/compile.h"
#include "runtime/error.h"
#include "runtime/module.h"

TlError *tl_compile(const TlSource *source, TlModule **module) {
    *module = NULL;
    Compilation compilation = {0};
    TlError *error;
    if (compile_source(source, &compilation)) {
        error = module_adopt(compilation.ptx, source->path, module);
        compilation.ptx = NULL;
    } else {
        error =
            compilation.diagnostics ? error_new(TL_ERROR_COMPILE, "%s", compilation.diagnostics) : error_no_memory();
    }
    compilation_free(&compilation);
    return error;
}
