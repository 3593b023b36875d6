// An error and its message are one allocation. The error for having no memory needs none.
#include "runtime/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const TlError no_memory = {TL_ERROR_SYSTEM, "out of host memory"};

TlError *(error_no_memory)(void) {
    return (TlError *)&no_memory;
}

TlError *(error_new)(TlErrorKind kind, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    TlError *error = malloc(sizeof *error + size);
    if (!error) return error_no_memory();
    char *message = (char *)(error + 1);
    va_start(values, format);
    vsnprintf(message, size, format, values);
    va_end(values);
    *error = (TlError){kind, message};
    return error;
}

TlError *(error_from_errno)(const char *verb, const char *path) {
    return error_new(TL_ERROR_SYSTEM, "cannot %s %s: %s", verb, path, strerror(errno));
}

void tl_error_free(TlError *error) {
    if (error != &no_memory) free(error);
}
