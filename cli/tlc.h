// What the commands of tlc share.
#ifndef TL_CLI_TLC_H
#define TL_CLI_TLC_H

#include "cli/command.h"
#include "runtime/tl.h"

// Each of these prints what there is to say, and returns the exit status.
int usage_error(const char *problem, const char *detail);
int option_error(int option, char **words); // for what getopt_long refused
int conclude(TlError *error);               // frees it; NULL is success
int show_command(int count, char **words);  // `words` starts at "show"

#endif
