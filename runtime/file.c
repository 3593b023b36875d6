// Reads until the end rather than asking for the size, so that pipes work too.
#include "runtime/file.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/error.h"

static TlError *read_all(FILE *file, const char *path, size_t limit, char **bytes, size_t *size) {
    for (size_t capacity = 1 << 16;; capacity *= 2) {
        char *larger = realloc(*bytes, capacity + 1);
        if (!larger) return error_no_memory();
        *bytes = larger;
        *size += fread(larger + *size, 1, capacity - *size, file);
        larger[*size] = 0;
        if (ferror(file)) return error_from_errno("read", path);
        if (*size > limit) return error_new(TL_ERROR_SYSTEM, "%s is longer than %zu bytes", path, limit);
        if (feof(file)) return NULL;
    }
}

TlError *file_read(const char *path, size_t limit, char **bytes, size_t *size) {
    *bytes = NULL;
    *size = 0;
    FILE *file = fopen(path, "rbe");
    if (!file) return error_from_errno("read", path);
    TlError *error = read_all(file, path, limit, bytes, size);
    fclose(file);
    if (error) {
        free(*bytes);
        *bytes = NULL;
    }
    return error;
}
