// Names the parts that a formula uses more than once, since written out as a tree it could be exponentially long.
#ifndef TL_BACKEND_ABBREVIATE_H
#define TL_BACKEND_ABBREVIATE_H

#include "ir/scalar/expr.h"
#include "lang/map.h"

// Writes a `let` line to `header` for each such part whose text `names` lacks, and adds it there. The result has names
// in place of those parts. It belongs to no table of expressions, and is good only for expr_print.
Expr *abbreviate(Text *header, Map *names, Expr *formula);

#endif
