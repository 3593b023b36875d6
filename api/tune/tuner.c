// Tuning goes in three stages. Threads compile every combination of candidates and have the driver assemble it. Then
// each runs once, and is dropped if its results differ from those of the file as written; the rest are timed briefly.
// Last, the few fastest are timed at length.
#include "api/tune/tuner.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/sample.h"
#include "api/tune/agreement.h"
#include "api/tune/winner_cache.h"
#include "runtime/element.h"
#include "runtime/error.h"
#include "runtime/staging.h"

enum { MAX_TUNED = 64, MAX_THREADS = 32, FINALISTS = 3, POISON = 0xff };
static const double heat_seconds = 0.01, final_seconds = 0.06;

typedef struct Candidate {
    int index;
    char *defines[MAX_TUNED];
    TlModule *module;
    TlKernel *kernel;
    TlError *dropped;
    double seconds;
} Candidate;

typedef struct Tuner {
    const TuneRequest *request;
    Compilation compilation;
    const Tunable *tunables[MAX_TUNED];
    int tunable_count, candidate_count;
    Candidate as_written, *candidates;
    Staging staging;
    CudaContext context;
    atomic_int next, built;
    void *expected[TL_MAX_PARAMETERS]; // the outputs of the first candidate that ran
} Tuner;

static void show_progress(const Tuner *tuner, const char *stage, int done) {
    if (tuner->request->on_progress)
        tuner->request->on_progress(tuner->request->user, stage, done, tuner->candidate_count);
}

static TlError *find_tunables(Tuner *tuner) {
    const TlSource *source = &tuner->request->source;
    tuner->candidate_count = 1;
    for (int i = 0; i < tuner->compilation.tunable_count; i++) {
        const Tunable *tunable = &tuner->compilation.tunables[i];
        size_t length = strlen(tunable->name);
        bool fixed = false;
        for (int j = 0; j < source->define_count; j++)
            fixed |= !strncmp(source->defines[j], tunable->name, length) && source->defines[j][length] == '=';
        if (fixed) continue;
        if (tuner->tunable_count == MAX_TUNED || tunable->candidate_count > MAX_CANDIDATES / tuner->candidate_count)
            return error_new(TL_ERROR_ARGUMENT,
                             "%s has more than %d tunable constants or %d combinations of them; fix "
                             "some by defining them",
                             source->path, MAX_TUNED, MAX_CANDIDATES);
        tuner->tunables[tuner->tunable_count++] = tunable;
        tuner->candidate_count *= tunable->candidate_count;
    }
    if (tuner->tunable_count) return NULL;
    return error_new(TL_ERROR_ARGUMENT,
                     "%s has nothing to tune; list candidates like this: const BM = 128 tune(64, 128, 256);",
                     source->path);
}

// The index counts through the combinations, the first constant fastest.
static TlError *compile_candidate(const Tuner *tuner, Candidate *candidate) {
    for (int i = 0, rest = candidate->index; i < tuner->tunable_count; rest /= tuner->tunables[i++]->candidate_count) {
        const Tunable *tunable = tuner->tunables[i];
        char *define;
        if (asprintf(&define, "%s=%s", tunable->name, tunable->candidates[rest % tunable->candidate_count]) < 0)
            return error_no_memory();
        candidate->defines[i] = define;
    }
    TlSource source = tuner->request->source;
    const char **defines = calloc((size_t)source.define_count + MAX_TUNED, sizeof *defines);
    if (!defines) return error_no_memory();
    for (int i = 0; i < source.define_count; i++) defines[i] = source.defines[i];
    for (int i = 0; i < tuner->tunable_count; i++) defines[source.define_count++] = candidate->defines[i];
    source.defines = defines;
    TlError *error = tl_compile(&source, &candidate->module);
    free(defines);
    return error;
}

static TlError *build(const Tuner *tuner, Candidate *candidate) {
    if (candidate == &tuner->as_written)
        TRY(tl_compile(&tuner->request->source, &candidate->module));
    else
        TRY(compile_candidate(tuner, candidate));
    TRY(tl_find_kernel(candidate->module, tuner->request->kernel, &candidate->kernel));
    return tl_launch(candidate->kernel, tuner->staging.copies, tuner->staging.count, &(TlLaunch){.prepare_only = true});
}

// Returns false when none was left.
static bool build_next(Tuner *tuner) {
    int index = atomic_fetch_add(&tuner->next, 1);
    if (index > tuner->candidate_count) return false;
    Candidate *candidate = index ? &tuner->candidates[index - 1] : &tuner->as_written;
    candidate->dropped = build(tuner, candidate);
    if (index) atomic_fetch_add(&tuner->built, 1);
    return true;
}

static void *build_on_thread(void *argument) {
    Tuner *tuner = argument;
    if (tuner->staging.driver.CtxPushCurrent(tuner->context)) return NULL;
    while (build_next(tuner)) continue;
    driver_leave(&tuner->staging.driver, true);
    return NULL;
}

static void build_all(Tuner *tuner) {
    tuner->context = driver_current(&tuner->staging.driver);
    cpu_set_t cores;
    int wanted = sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores) - 1, started = 0;
    pthread_t threads[MAX_THREADS];
    while (started < wanted && started < MAX_THREADS &&
           !pthread_create(&threads[started], NULL, build_on_thread, tuner))
        started++;
    while (build_next(tuner)) {
        int built = atomic_load(&tuner->built);
        if (built < tuner->candidate_count) show_progress(tuner, "compiling", built);
    }
    while (started) pthread_join(threads[--started], NULL);
    show_progress(tuner, "compiling", tuner->candidate_count);
}

static TlError *compare_output(Tuner *tuner, Candidate *candidate, int index) {
    int count;
    const TlParameter *parameters = tl_parameters(candidate->kernel, &count);
    const TlArgument *tensor = &tuner->staging.copies[index];
    void *actual = malloc(tl_tensor_bytes(tensor));
    TlError *error = actual ? staging_download(&tuner->staging, index, actual) : error_no_memory();
    if (!error && !tuner->expected[index]) {
        tuner->expected[index] = actual;
        return NULL;
    }
    if (!error && !results_agree(tensor, tuner->expected[index], actual, relative_tolerance(parameters, count, index)))
        candidate->dropped =
            error_new(TL_ERROR_KERNEL, "its %s differs from that of the file as written", parameters[index].name);
    free(actual);
    return error;
}

// An error here is the GPU's, and ends the tuning; what is only the candidate's fault drops it.
static TlError *verify(Tuner *tuner, Candidate *candidate) {
    if (candidate->dropped) return NULL;
    Staging *staging = &tuner->staging;
    int count;
    const TlParameter *parameters = tl_parameters(candidate->kernel, &count);
    for (int i = 0; i < count; i++) {
        size_t bytes = tl_tensor_bytes(&staging->copies[i]);
        if (parameters[i].role == TL_INOUT) TRY(staging_upload(staging, i));
        if (parameters[i].role != TL_OUT || !bytes) continue;
        CudaResult result =
            staging->driver.MemsetD8Async((uintptr_t)staging->copies[i].data, POISON, bytes, staging->launch.stream);
        TRY(driver_check(&staging->driver, result, "clear an output"));
    }
    candidate->dropped = tl_launch(candidate->kernel, staging->copies, count, &staging->launch);
    for (int i = 0; i < count && !candidate->dropped; i++)
        if (parameters[i].role != TL_IN && tl_tensor_bytes(&staging->copies[i]))
            TRY(compare_output(tuner, candidate, i));
    return NULL;
}

static TlError *time_candidate(Tuner *tuner, Candidate *candidate, double budget_seconds) {
    if (candidate->dropped) return NULL;
    TlTiming timing = {.budget_seconds = budget_seconds};
    TRY(staging_time(&tuner->staging, candidate->kernel, &timing));
    candidate->seconds = timing.median_seconds;
    return NULL;
}

static int fastest_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (!a->dropped != !b->dropped) return a->dropped ? 1 : -1;
    return a->seconds != b->seconds ? (a->seconds > b->seconds ? 1 : -1) : a->index - b->index;
}

static void report_candidates(const Tuner *tuner) {
    for (int rank = tuner->candidate_count - 1; rank >= 0 && tuner->request->on_candidate; rank--) {
        const Candidate *candidate = &tuner->candidates[rank];
        char text[1024] = "";
        size_t length = 0;
        for (int i = 0; i < tuner->tunable_count && candidate->defines[i] && length < sizeof text; i++)
            length +=
                (size_t)snprintf(text + length, sizeof text - length, "%s%s", i ? " " : "", candidate->defines[i]);
        tuner->request->on_candidate(tuner->request->user, text, candidate->seconds,
                                     candidate->dropped ? candidate->dropped->message : NULL);
    }
}

// Leaves the winner first among the candidates.
static TlError *race(Tuner *tuner) {
    Candidate *candidates = tuner->candidates;
    build_all(tuner);
    TRY(verify(tuner, &tuner->as_written));
    for (int i = 0; i < tuner->candidate_count; i++) {
        TRY(verify(tuner, &candidates[i]));
        TRY(time_candidate(tuner, &candidates[i], heat_seconds));
        show_progress(tuner, "timing", i + 1);
    }
    qsort(candidates, (size_t)tuner->candidate_count, sizeof *candidates, fastest_first);
    int finalists = tuner->candidate_count < FINALISTS ? tuner->candidate_count : FINALISTS;
    for (int i = 0; i < finalists; i++) TRY(time_candidate(tuner, &candidates[i], final_seconds));
    qsort(candidates, (size_t)finalists, sizeof *candidates, fastest_first);
    report_candidates(tuner);
    if (!candidates->dropped) return NULL;
    return error_new(candidates->dropped->kind, "every candidate was dropped; the first because: %s",
                     candidates->dropped->message);
}

static TlError *hand_over(const Tuner *tuner, Candidate *winner, Tuned *tuned) {
    tuned->defines = malloc(sizeof winner->defines);
    if (!tuned->defines) return error_no_memory();
    memcpy(tuned->defines, winner->defines, sizeof winner->defines);
    tuned->define_count = tuner->tunable_count;
    tuned->module = winner->module;
    tuned->seconds = winner->seconds;
    *winner = (Candidate){0};
    return NULL;
}

// On zeros, such as a placeholder holds, a candidate that loses data agrees with the rest.
static TlError *randomize_if_zero(Staging *staging, int index) {
    TlArgument host = staging->copies[index];
    size_t bytes = tl_tensor_bytes(&host);
    TRY(tensor_allocate(&host));
    const char *data = host.data;
    TlError *error = staging_download(staging, index, host.data);
    if (!error && !data[0] && !memcmp(data, data + 1, bytes - 1)) {
        tensor_randomize(&host, (uint64_t)index + 1, 0);
        CudaResult result = staging->driver.MemcpyAsync((uintptr_t)staging->copies[index].data, (uintptr_t)data, bytes,
                                                        staging->launch.stream);
        error = driver_check(&staging->driver, result, "copy a tensor to the GPU");
        if (!error) error = driver_wait(&staging->driver, staging->launch.stream);
    }
    free(host.data);
    return error;
}

static TlError *stage_arguments(Tuner *tuner) {
    const TuneRequest *request = tuner->request;
    TlModule *module;
    TlKernel *kernel;
    TRY(tl_load(tuner->compilation.ptx, &module));
    TlError *error = tl_find_kernel(module, request->kernel, &kernel);
    if (!error) error = staging_open(&tuner->staging, kernel, request->arguments, request->count, &request->launch);
    int count = 0;
    const TlParameter *parameters = error ? NULL : tl_parameters(kernel, &count);
    for (int i = 0; i < count && !error; i++)
        if (parameters[i].role == TL_IN && element_is_float(parameters[i].type) &&
            tl_tensor_bytes(&request->arguments[i]))
            error = randomize_if_zero(&tuner->staging, i);
    tl_free(module);
    return error;
}

static TlError *search(Tuner *tuner, Tuned *tuned) {
    const TuneRequest *request = tuner->request;
    TRY(compile_for_gpu(&request->source, NULL, (CompileOptions){.kernel = request->kernel}, &tuner->compilation));
    TRY(find_tunables(tuner));
    tuner->candidates = calloc((size_t)tuner->candidate_count, sizeof *tuner->candidates);
    if (!tuner->candidates) return error_no_memory();
    for (int i = 0; i < tuner->candidate_count; i++) tuner->candidates[i].index = i;

    TlGpu gpu;
    TRY(tl_describe_gpu(request->launch.device, &gpu));
    uint64_t key = tune_cache_key(request, &tuner->compilation, &gpu);
    Winner cached;
    Candidate *winner = tuner->candidates;
    tuned->remembered = !request->ignore_cache && tune_cache_load(key, &cached) && cached.candidate >= 0 &&
                        cached.candidate < tuner->candidate_count;
    if (tuned->remembered) {
        winner += cached.candidate;
        winner->seconds = (double)cached.nanoseconds * 1e-9;
        TRY(compile_candidate(tuner, winner));
    } else {
        TRY(stage_arguments(tuner));
        TRY(race(tuner));
        tune_cache_store(key, (Winner){winner->index, (int64_t)(winner->seconds * 1e9 + 0.5)});
    }
    return hand_over(tuner, winner, tuned);
}

static void candidate_free(Candidate *candidate) {
    for (int i = 0; i < MAX_TUNED; i++) free(candidate->defines[i]);
    tl_free(candidate->module);
    tl_error_free(candidate->dropped);
}

TlError *tune_kernel(const TuneRequest *request, Tuned *tuned) {
    *tuned = (Tuned){0};
    Tuner tuner = {.request = request};
    TlError *error = search(&tuner, tuned);
    for (int i = 0; i < tuner.candidate_count && tuner.candidates; i++) candidate_free(&tuner.candidates[i]);
    candidate_free(&tuner.as_written);
    free(tuner.candidates);
    for (int i = 0; i < TL_MAX_PARAMETERS; i++) free(tuner.expected[i]);
    staging_close(&tuner.staging);
    compilation_free(&tuner.compilation);
    return error;
}

void tuned_free(Tuned *tuned) {
    for (int i = 0; i < tuned->define_count; i++) free(tuned->defines[i]);
    free(tuned->defines);
    tl_free(tuned->module);
    *tuned = (Tuned){0};
}
