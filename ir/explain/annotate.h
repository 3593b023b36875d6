// The plans of statements, in a few words each, for dumps of the tile IR.
#ifndef TL_IR_EXPLAIN_ANNOTATE_H
#define TL_IR_EXPLAIN_ANNOTATE_H

#include "ir/tile/dump.h"

Annotator annotate_plan;

#endif
