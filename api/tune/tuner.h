// The tuner: finds which values of a file's `tune(...)` constants, and which schedule, make a kernel fastest for some
// arguments.
#ifndef TL_API_TUNE_TUNER_H
#define TL_API_TUNE_TUNER_H

#include "api/tune/settings.h"

enum { MAX_CANDIDATES = 4096 };

typedef struct TuneRequest {
    TlSource source;             // a constant that it defines is not tuned; it must define those that arguments give
    const char *kernel;          // NULL for the only one
    const TlArgument *arguments; // in host or GPU memory; only copies of them are written
    int count;
    TlLaunch launch;
    bool ignore_cache;
    // Both are optional, and called on the caller's thread. Candidates are reported at the end, fastest last.
    void (*on_progress)(void *user, const char *stage, int done, int total);
    void (*on_candidate)(void *user, const char *defines, double seconds, const char *why_dropped);
    void *user;
} TuneRequest;

typedef struct Tuned {
    TlModule *module;
    Settings settings; // that give this module when they are added to the source
    double seconds;
    bool remembered; // it came from the cache
} Tuned;

TlError *tune_kernel(const TuneRequest *request, Tuned *tuned); // call tuned_free either way
void tuned_free(Tuned *tuned);

#endif
