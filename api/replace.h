// Writes a file whole or not at all.
#ifndef TL_API_REPLACE_H
#define TL_API_REPLACE_H

#include "runtime/tl.h"

// A symbolic link to a file is followed, and an existing file keeps its permissions. A device or a pipe is written
// directly.
TlError *file_replace(const char *path, const void *bytes, size_t size);

typedef struct NewFile {
    const char *path;
    const void *bytes;
    size_t size;
} NewFile;

// The same for several: none is replaced until all have been written.
TlError *files_replace(const NewFile *files, int count);

#endif
