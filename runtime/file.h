// Reads a whole file.
#ifndef TL_RUNTIME_FILE_H
#define TL_RUNTIME_FILE_H

#include "runtime/tl.h"

// The bytes come from malloc, with a NUL after them. A file longer than `limit` is refused.
TlError *file_read(const char *path, size_t limit, char **bytes, size_t *size);

#endif
