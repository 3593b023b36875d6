// All that a check takes from the folder: what the top-level names of its file, and of the imports, stand for.
#ifndef TL_API_CHECK_FILE_H
#define TL_API_CHECK_FILE_H

#include "api/check/formula.h"
#include "lang/suggest.h"

void check_file_load(Formulas *formulas, const TlSource *source);

// A top-level or built-in name, as the fn `within` sees it, or the check if that is NULL. NULL if there is none.
const Meaning *check_file_find(Formulas *formulas, const Meaning *within, const char *name);
void check_file_suggest(const Formulas *formulas, const Meaning *within, Suggestion *suggestion);

#endif
