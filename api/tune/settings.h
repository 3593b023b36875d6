// A list of defines that owns its texts. A zeroed one is empty.
#ifndef TL_API_TUNE_SETTINGS_H
#define TL_API_TUNE_SETTINGS_H

#include "runtime/tl.h"

typedef struct Settings {
    const char **defines; // each "NAME=EXPR"
    int count;
} Settings;

TlError *settings_add(Settings *settings, const char *format, ...) __attribute__((format(printf, 2, 3)));
TlError *settings_add_all(Settings *settings, const char *const *defines, int count);
// Adds the settings to the source's defines, which then live in `storage`.
TlError *settings_apply(const Settings *settings, TlSource *source, Settings *storage);
void settings_free(Settings *settings);

#endif
