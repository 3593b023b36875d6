// Makes the errors that the public functions return.
#ifndef TL_RUNTIME_ERROR_H
#define TL_RUNTIME_ERROR_H

#include "runtime/tl.h"

__attribute__((format(printf, 2, 3), returns_nonnull)) TlError *error_new(TlErrorKind kind, const char *format, ...);
__attribute__((returns_nonnull)) TlError *error_no_memory(void);
// "cannot VERB PATH: " and the text of errno.
__attribute__((returns_nonnull)) TlError *error_from_errno(const char *verb, const char *path);

// Returns the error from the calling function, if there is one.
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        TlError *tried_ = (call);                                                                                      \
        if (tried_) return tried_;                                                                                     \
    } while (0)

#endif
