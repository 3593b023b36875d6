// tl_compile: from .tl source to a loaded module.
#include "api/compile.h"
#include "runtime/module.h"

TlError *tl_compile(const TlSource *source, TlModule **module) {
    *module = NULL;
    Compilation compilation;
    TlError *error = compile_source(source, &compilation);
    if (!error) {
        error = module_adopt(compilation.ptx, source->path, module);
        compilation.ptx = NULL;
    }
    if (!error) {
        (*module)->warnings = compilation.warnings;
        (*module)->warning_count = compilation.warning_count;
        compilation.warnings = NULL;
        compilation.warning_count = 0;
    }
    compilation_free(&compilation);
    return error;
}
