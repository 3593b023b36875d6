// Atoms are the instructions that multiply and copy. This looks a name up in both of their tables.
#ifndef TL_IR_MACHINE_ATOM_H
#define TL_IR_MACHINE_ATOM_H

#include "ir/machine/copy_atom.h"
#include "ir/machine/mma_atom.h"

// Whether `name`, then a dot, starts some atom's name: true of "mma" and "cp.async".
bool atom_name_is_prefix(Context *ctx, const char *name);
// A whole message for a name that is no atom's: why not, or what was meant.
const char *atom_name_error(Context *ctx, const char *name);

#endif
