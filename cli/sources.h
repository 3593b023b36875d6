// Keeps a command's outputs off the files that its program is read from.
#ifndef TL_CLI_SOURCES_H
#define TL_CLI_SOURCES_H

#include "runtime/tl.h"

// Refuses an `output` that is the file `source`. Either may be NULL.
TlError *spare_source(const char *output, const char *source);

// The same for a .tl file and everything that it imports.
TlError *spare_source_and_imports(const char *output, const TlSource *source);

#endif
