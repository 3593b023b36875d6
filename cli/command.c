// Words of a command line, and the messages with which a command ends.
#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

const char *suffix_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

bool has_suffix(const char *path, const char *suffix) {
    return !strcmp(suffix_of(path), suffix);
}

bool is_assignment(const char *word) {
    return word[0] != '=' && strchr(word, '=');
}

int usage_error(const char *problem, const char *detail) {
    fprintf(stderr, "%s: %s%s\nTry '%s --help'.\n", command_name, problem, detail, command_name);
    return EXIT_USAGE;
}

int option_error(int option, char **words) {
    if (option == ':') return usage_error("a value must follow ", words[optind - 1]);
    return usage_error("unknown option ", optopt ? (char[]){'-', (char)optopt, 0} : words[optind - 1]);
}

int define_error(const char *word) {
    return usage_error("-D takes NAME=EXPR, not ", word);
}

int conclude(TlError *error) {
    if (!error) return EXIT_SUCCESS;
    // The compiler's and the simulator's messages start with their place.
    if (error->kind != TL_ERROR_COMPILE && error->kind != TL_ERROR_KERNEL) fprintf(stderr, "%s: error: ", command_name);
    size_t length = strlen(error->message);
    fprintf(stderr, "%s%s", error->message, length && error->message[length - 1] == '\n' ? "" : "\n");
    tl_error_free(error);
    return EXIT_FAILURE;
}
