// What tlc and tlrun share in reading their command lines.
#ifndef TL_CLI_COMMAND_H
#define TL_CLI_COMMAND_H

#include <stdbool.h>
#include <string.h>

enum { KEEP_GOING = -1, EXIT_USAGE = 2 };

static inline const char *suffix_of(const char *path) { // with its dot; empty if there is none
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

static inline bool has_suffix(const char *path, const char *suffix) {
    return !strcmp(suffix_of(path), suffix);
}

#endif
