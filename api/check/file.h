// All that a check takes from the folder: the parsed file, and the values of its top-level consts.
#ifndef TL_API_CHECK_FILE_H
#define TL_API_CHECK_FILE_H

#include "api/check/formula.h"

typedef VEC(const Decl *) CheckList;

// Fills `formulas->file_names` with the built-in names, and the consts and fns of `source` and its imports.
CheckList check_file_load(Formulas *formulas, const TlSource *source, Map *constant_names);

#endif
