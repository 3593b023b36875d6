// What tlc and tlrun share in reading their command lines and in reporting errors.
#ifndef TL_CLI_COMMAND_H
#define TL_CLI_COMMAND_H

#include "runtime/tl.h"

enum { KEEP_GOING = -1 }; // in place of an exit status

extern const char command_name[]; // defined beside each main

const char *suffix_of(const char *path); // with its dot; empty if there is none
bool has_suffix(const char *path, const char *suffix);
bool is_assignment(const char *word); // NAME=VALUE

// Each of these prints what there is to say, and returns the exit status.
int usage_error(const char *problem, const char *detail);
int option_error(int option, char **words); // for what getopt_long refused
int define_error(const char *word);         // for a -D that is no assignment
int conclude(TlError *error);               // frees it; NULL is success

#endif
