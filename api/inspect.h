// What the compiler can say of a source, short of compiling it. The caller frees `*text`, which is NULL after an error.
#ifndef TL_API_INSPECT_H
#define TL_API_INSPECT_H

#include "runtime/tl.h"

// The value of an expression, on one line. `source` gives it names to use, and may be NULL.
TlError *inspect_value(const TlSource *source, const char *expression, bool as_json, char **text);
// The tile IR after the pass of this name, or with NULL as the folder leaves it. It is that of each kernel's first
// entry, or of the one that takes any arguments.
TlError *inspect_tile_ir(const TlSource *source, const char *pass, bool is_general, char **text);
const char *inspect_pass_name(int index); // in the order that they run; NULL past the last

#endif
