// Writes to a temporary file beside the target, and renames it into place.
#include "api/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/error.h"

static bool write_and_close(int descriptor, const char *bytes, size_t size) {
    ssize_t written = 0;
    for (; size && (written = write(descriptor, bytes, size)) >= 0; size -= (size_t)written) bytes += written;
    return close(descriptor) == 0 && written >= 0;
}

// Unlike mkstemp, this leaves a new file's permissions to the umask.
static int create_beside(const char *target, char *temporary, size_t size) {
    const char *slash = strrchr(target, '/');
    for (unsigned attempt = 0;; attempt++) {
        snprintf(temporary, size, "%.*s.tlc-%d-%u", slash ? (int)(slash + 1 - target) : 0, target, getpid(), attempt);
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

TlError *file_replace(const char *path, const void *bytes, size_t size) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return descriptor >= 0 && write_and_close(descriptor, bytes, size) ? NULL : error_from_errno("write", path);
    }
    char resolved[PATH_MAX], temporary[PATH_MAX + 32];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    int descriptor = create_beside(target, temporary, sizeof temporary);
    if (descriptor < 0) return error_from_errno("write", path);
    if (exists) fchmod(descriptor, old.st_mode & 0777);
    if (write_and_close(descriptor, bytes, size) && rename(temporary, target) == 0) return NULL;
    TlError *error = error_from_errno("write", path);
    unlink(temporary);
    return error;
}
