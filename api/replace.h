// Writes a file whole or not at all.
#ifndef TL_API_REPLACE_H
#define TL_API_REPLACE_H

#include "runtime/tl.h"

// A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe is written directly.
TlError *file_replace(const char *path, const void *bytes, size_t size);

#endif
