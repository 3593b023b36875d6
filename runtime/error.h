// Makes the errors that the public functions return.
#ifndef TL_RUNTIME_ERROR_H
#define TL_RUNTIME_ERROR_H

#include "runtime/tl.h"

__attribute__((format(printf, 2, 3))) TlError *error_new(TlErrorKind kind, const char *format, ...);
TlError *error_no_memory(void);
// "cannot VERB PATH: " and the text of errno.
TlError *error_from_errno(const char *verb, const char *path);

// These never return NULL. Saying so keeps the analyzer off paths on which a failure would count as a success.
static inline TlError *error_known(TlError *error) {
    if (!error) __builtin_unreachable();
    return error;
}
#define error_new(...) error_known(error_new(__VA_ARGS__))
#define error_no_memory() error_known(error_no_memory())
#define error_from_errno(verb, path) error_known(error_from_errno(verb, path))

// Frees the error, for a caller that has another way to go on.
static inline bool has_failed(TlError *error) {
    if (!error) return false;
    tl_error_free(error);
    return true;
}

// Returns the error from the calling function, if there is one.
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        TlError *tried_ = (call);                                                                                      \
        if (tried_) return tried_;                                                                                     \
    } while (0)

#endif
