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

enum { MOST_LINKS = 40 }; // as in Linux

static bool write_and_close(int descriptor, const char *bytes, size_t size) {
    ssize_t written = 0;
    for (; size && (written = write(descriptor, bytes, size)) >= 0; size -= (size_t)written) bytes += written;
    return close(descriptor) == 0 && written >= 0;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

// Unlike realpath, this also follows a link to a file that does not exist yet. Sets errno if it fails.
static bool follow_links(const char *path, char target[static PATH_MAX]) {
    char link[PATH_MAX];
    int links = 0, length = snprintf(target, PATH_MAX, "%s", path);
    for (; length < PATH_MAX && links < MOST_LINKS; links++) {
        ssize_t link_length = readlink(target, link, sizeof link);
        if (link_length < 0) return true;
        int kept = link[0] == '/' ? 0 : folder_length(target);
        length = kept + snprintf(target + kept, (size_t)(PATH_MAX - kept), "%.*s", (int)link_length, link);
    }
    errno = links == MOST_LINKS ? ELOOP : ENAMETOOLONG;
    return false;
}

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// A file that exists is known by its inode. One that does not is known by its folder's inode and its name there.
typedef struct Identity {
    struct stat status;
    char name[PATH_MAX];
} Identity;

static bool identify(const char *path, Identity *identity) {
    identity->name[0] = 0;
    if (stat(path, &identity->status) == 0) return S_ISREG(identity->status.st_mode);
    char target[PATH_MAX];
    if (!follow_links(path, target)) return false;
    int length = folder_length(target);
    snprintf(identity->name, PATH_MAX, "%s", target + length);
    target[length] = 0;
    return identity->name[0] && stat(length ? target : ".", &identity->status) == 0;
}

bool is_same_file(const char *a, const char *b) {
    Identity first, second;
    return identify(a, &first) && identify(b, &second) && is_same_inode(&first.status, &second.status) &&
           !strcmp(first.name, second.name);
}

// Unlike mkstemp, this leaves a new file's permissions to the umask.
static int create_beside(const char *target, char *temporary, size_t size) {
    for (unsigned attempt = 0;; attempt++) {
        snprintf(temporary, size, "%.*s.tlc-%d-%u", folder_length(target), target, getpid(), attempt);
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

typedef struct Draft {
    char target[PATH_MAX], temporary[PATH_MAX + 32];
    bool pending; // the temporary file exists
} Draft;

static TlError *write_draft(const NewFile *file, Draft *draft) {
    struct stat old, standard_output;
    bool exists = stat(file->path, &old) == 0;
    int descriptor = -1;
    if (exists && !S_ISREG(old.st_mode)) {
        descriptor = open(file->path, O_WRONLY | O_CLOEXEC);
    } else if (exists && fstat(STDOUT_FILENO, &standard_output) == 0 && is_same_inode(&old, &standard_output)) {
        descriptor = dup(STDOUT_FILENO); // so that `-o /dev/stdout >>log` keeps what the log has
    } else if ((!exists || access(file->path, W_OK) == 0) && follow_links(file->path, draft->target)) {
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
