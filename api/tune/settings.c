#include "api/tune/settings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/error.h"

TlError *settings_add(Settings *settings, const char *format, ...) {
    const char **defines = realloc(settings->defines, ((size_t)settings->count + 1) * sizeof *defines);
    if (!defines) return error_no_memory();
    settings->defines = defines;
    char *define;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&define, format, values);
    va_end(values);
    if (length < 0) return error_no_memory();
    defines[settings->count++] = define;
    return NULL;
}

TlError *settings_add_all(Settings *settings, const char *const *defines, int count) {
    for (int i = 0; i < count; i++) TRY(settings_add(settings, "%s", defines[i]));
    return NULL;
}

TlError *settings_apply(const Settings *settings, TlSource *source, Settings *storage) {
    TRY(settings_add_all(storage, source->defines, source->define_count));
    TRY(settings_add_all(storage, settings->defines, settings->count));
    source->defines = storage->defines;
    source->define_count = storage->count;
    return NULL;
}

void settings_free(Settings *settings) {
    for (int i = 0; i < settings->count; i++) free((void *)settings->defines[i]);
    free(settings->defines);
    *settings = (Settings){0};
}
