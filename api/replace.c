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

typedef struct Draft {
    char target[PATH_MAX], temporary[PATH_MAX + 32];
    bool pending; // the temporary file exists
} Draft;

static TlError *write_draft(const NewFile *file, Draft *draft) {
    struct stat old;
    bool exists = stat(file->path, &old) == 0;
    int descriptor;
    if (exists && !S_ISREG(old.st_mode)) {
        descriptor = open(file->path, O_WRONLY | O_CLOEXEC);
    } else {
        if (!exists || !realpath(file->path, draft->target)) snprintf(draft->target, PATH_MAX, "%s", file->path);
        descriptor = create_beside(draft->target, draft->temporary, sizeof draft->temporary);
        draft->pending = descriptor >= 0;
        if (exists && draft->pending) fchmod(descriptor, old.st_mode & 0777);
    }
    if (descriptor >= 0 && write_and_close(descriptor, file->bytes, file->size)) return NULL;
    return error_from_errno("write", file->path);
}

TlError *files_replace(const NewFile *files, int count) {
    Draft *drafts = calloc((size_t)count + 1, sizeof *drafts);
    if (!drafts) return error_no_memory();
    TlError *error = NULL;
    for (int i = 0; i < count && !error; i++) error = write_draft(&files[i], &drafts[i]);
    for (int i = 0; i < count; i++) {
        if (!drafts[i].pending) continue;
        if (!error && rename(drafts[i].temporary, drafts[i].target)) error = error_from_errno("write", files[i].path);
        if (error) unlink(drafts[i].temporary);
    }
    free(drafts);
    return error;
}

TlError *file_replace(const char *path, const void *bytes, size_t size) {
    return files_replace(&(NewFile){path, bytes, size}, 1);
}
