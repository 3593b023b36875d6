// Writes a file whole or not at all.
#ifndef TL_API_REPLACE_H
#define TL_API_REPLACE_H

#include "runtime/tl.h"

// A symbolic link is followed, an existing file keeps its permissions, and a write-protected one is refused. A device,
// a pipe and the standard output are written directly.
TlError *file_replace(const char *path, const void *bytes, size_t size);

typedef struct NewFile {
    const char *path;
    const void *bytes;
    size_t size;
} NewFile;

// The same for several: none is replaced until all have been written.
TlError *files_replace(const NewFile *files, int count);

// Whether two paths lead to one regular file, which need not exist yet.
bool is_same_file(const char *a, const char *b);

#endif
