// tlc show, which has options of its own.
#ifndef TL_CLI_TLC_SHOW_H
#define TL_CLI_TLC_SHOW_H

int show_command(int count, char **words); // `words` starts at "show"; returns the exit status

#endif
