// Files are compared by identity, so no spelling of a path and no link gets past.
#include "cli/sources.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "api/program.h"
#include "api/replace.h"
#include "runtime/error.h"

TlError *spare_source(const char *output, const char *source) {
    if (!output || !source || !is_same_file(output, source)) return NULL;
    return error_new(TL_ERROR_ARGUMENT, "the output would replace the source %s", source);
}

static bool is_regular_file(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char *import_at(Program *program, const void *path) {
    FOR_EACH (source, program->imports)
        if (is_same_file(path, (*source)->path)) return (*source)->path;
    return "";
}

TlError *spare_source_and_imports(const char *output, const TlSource *source) {
    if (!source) return NULL;
    TRY(spare_source(output, source->path));
    // Finding the imports reads the source once more, which a pipe would not allow.
    if (!is_regular_file(output) || !is_regular_file(source->path)) return NULL;
    char *import;
    TRY(program_run(source, import_at, output, &import));
    TlError *error = spare_source(output, import);
    free(import);
    return error;
}
