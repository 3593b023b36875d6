// tl_run and tl_time. A copy keeps its original's strides and its address modulo 256, so it takes the same entry.
#include "runtime/staging.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/bind.h"
#include "runtime/element.h"
#include "runtime/error.h"
#include "runtime/family.h"
#include "runtime/module.h"

enum { KEPT_ALIGNMENT = 256, FEWEST_SAMPLES = 5, MOST_SAMPLES = 101, LONGEST_BATCH = 256 };

TlError *staging_upload(Staging *staging, int index) {
    size_t bytes = tl_tensor_bytes(&staging->originals[index]);
    if (!bytes) return NULL;
    CudaResult result =
        staging->driver.MemcpyAsync((uintptr_t)staging->copies[index].data, (uintptr_t)staging->originals[index].data,
                                    bytes, staging->launch.stream);
    return driver_check(&staging->driver, result, "copy a tensor to the GPU");
}

static TlError *finish(Staging *staging) {
    return driver_wait(&staging->driver, staging->launch.stream);
}

TlError *staging_open(Staging *staging, TlKernel *kernel, const TlArgument *arguments, int count,
                      const TlLaunch *launch) {
    *staging = (Staging){.launch = launch ? *launch : (TlLaunch){0}, .originals = arguments};
    Driver *driver = &staging->driver;
    TRY(driver_open(driver));
    TRY(driver_enter(driver, staging->launch.device, arguments, count, &staging->pushed_context));
    int ordinal;
    TlGpu gpu;
    TRY(driver_describe(driver, &ordinal, &gpu));
    staging->launch.device = TL_GPU(ordinal);
    Binding binding;
    TRY(bind_arguments(&binding, kernel->header, arguments, count, gpu.multiprocessors));
    staging->count = count;
    for (int i = 0; i < count; i++) {
        staging->copies[i] = arguments[i];
        size_t bytes = tl_tensor_bytes(&arguments[i]), offset = (uintptr_t)arguments[i].data % KEPT_ALIGNMENT;
        if (!bytes) continue;
        TRY(driver_check(driver, driver->MemAlloc(&staging->allocations[i], offset + bytes), "allocate a tensor"));
        staging->copies[i].data = (void *)(uintptr_t)(staging->allocations[i] + offset);
        TRY(staging_upload(staging, i));
    }
    return finish(staging);
}

void staging_close(Staging *staging) {
    for (int i = 0; i < staging->count; i++)
        if (staging->allocations[i]) staging->driver.MemFree(staging->allocations[i]);
    if (staging->scratch) staging->driver.MemFree(staging->scratch);
    driver_leave(&staging->driver, staging->pushed_context);
}

static TlError *copy_and_wait(Staging *staging, void *to, const void *from, size_t bytes) {
    CudaResult result = staging->driver.MemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, staging->launch.stream);
    TRY(driver_check(&staging->driver, result, "copy a tensor from the GPU"));
    return finish(staging);
}

TlError *staging_download(Staging *staging, int index, void *to) {
    const TlArgument *copy = &staging->copies[index];
    TRY(finish(staging));
    return copy_and_wait(staging, to, copy->data, tl_tensor_bytes(copy));
}

static TlError *copy_elements_back(Staging *staging, int index, void *to) {
    const TlArgument *tensor = &staging->originals[index];
    void *whole = malloc(tl_tensor_bytes(tensor));
    TlError *error = whole ? staging_download(staging, index, whole) : error_no_memory();
    for (int64_t i = 0, count = element_count(tensor); i < count && !error; i++) {
        int64_t offset = element_offset(tensor, i);
        element_store(tensor->type, to, offset, element_load(tensor->type, whole, offset));
    }
    free(whole);
    return error;
}

// The gaps of a strided output may hold another output's elements, so only its own go back.
static TlError *copy_back(Staging *staging, int index) {
    const TlArgument *tensor = &staging->originals[index];
    size_t bytes = tl_tensor_bytes(tensor);
    if (!bytes) return NULL;
    if (bytes == ((size_t)element_count(tensor) * (size_t)tl_type_bits(tensor->type) + 7) / 8)
        return staging_download(staging, index, tensor->data);
    if (driver_locate(&staging->driver, tensor->data) < 0) return copy_elements_back(staging, index, tensor->data);
    void *merged = malloc(bytes);
    TlError *error = merged ? copy_and_wait(staging, merged, tensor->data, bytes) : error_no_memory();
    if (!error) error = copy_elements_back(staging, index, merged);
    if (!error) error = copy_and_wait(staging, tensor->data, merged, bytes);
    free(merged);
    return error;
}

TlError *tl_run(TlKernel *kernel, const TlArgument *arguments, int count, const TlLaunch *launch) {
    TRY(use_member(&kernel, arguments, &count));
    Staging staging;
    TlError *error = staging_open(&staging, kernel, arguments, count, launch);
    if (!error) error = tl_launch(kernel, staging.copies, count, &staging.launch);
    if (!error) error = finish(&staging);
    for (int i = 0; i < count && !error; i++)
        if (kernel->header->parameters[i].role != TL_IN) error = copy_back(&staging, i);
    staging_close(&staging);
    return error;
}

// Queues `samples` batches of launches back to back, with an event between each two, and gives the time of one launch
// in each. A first batch that is not timed keeps the GPU busy while the host gets ahead.
static TlError *time_batches(Staging *staging, TlKernel *kernel, int samples, int batch, double *seconds) {
    const Driver *driver = &staging->driver;
    CudaEvent events[MOST_SAMPLES + 1] = {0};
    TlError *error = NULL;
    for (int i = 0; i <= samples && !error; i++)
        error = driver_check(driver, driver->EventCreate(&events[i], 0), "time the kernel");
    for (int i = 0; i <= samples && !error; i++) {
        for (int j = 0; j < batch && !error; j++)
            error = tl_launch(kernel, staging->copies, staging->count, &staging->launch);
        if (!error)
            error = driver_check(driver, driver->EventRecord(events[i], staging->launch.stream), "time the kernel");
    }
    if (!error) error = finish(staging);
    for (int i = 0; i < samples && !error; i++) {
        float milliseconds = 0;
        error =
            driver_check(driver, driver->EventElapsedTime(&milliseconds, events[i], events[i + 1]), "time the kernel");
        seconds[i] = milliseconds * 1e-3 / batch;
    }
    for (int i = 0; i <= samples && events[i]; i++) driver->EventDestroy(events[i]);
    return error;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int clamped(double value, int lowest, int highest) {
    return value > highest ? highest : value > lowest ? (int)value : lowest;
}

TlError *staging_time(Staging *staging, TlKernel *kernel, TlTiming *timing) {
    double seconds[MOST_SAMPLES], budget = timing->budget_seconds > 0 ? timing->budget_seconds : 0.25;
    TRY(time_batches(staging, kernel, 1, 1, seconds));
    double estimate = seconds[0] + 1e-7;
    int batch = clamped(500e-6 / estimate, 1, LONGEST_BATCH); // long beside the cost of an event
    int samples = clamped(budget / (estimate * batch), FEWEST_SAMPLES, MOST_SAMPLES);
    TRY(time_batches(staging, kernel, samples, batch, seconds));
    qsort(seconds, (size_t)samples, sizeof *seconds, by_value);
    *timing =
        (TlTiming){timing->budget_seconds, seconds[samples / 2], seconds[0], seconds[samples - 1], samples * batch};
    return NULL;
}

// Every launch of a timing has the same arguments, so none needs more than the first one got.
static bool lend_scratch(void *user, size_t bytes, void **memory) {
    Staging *staging = user;
    if (!staging->scratch && !staging->driver.MemAlloc(&staging->scratch, bytes)) staging->scratch_bytes = bytes;
    *memory = (void *)(uintptr_t)staging->scratch;
    return bytes <= staging->scratch_bytes;
}

TlError *tl_time(TlKernel *kernel, const TlArgument *arguments, int count, const TlLaunch *launch, TlTiming *timing) {
    TRY(use_member(&kernel, arguments, &count));
    Staging staging;
    TlError *error = staging_open(&staging, kernel, arguments, count, launch);
    staging.launch.allocate_scratch = lend_scratch;
    staging.launch.user = &staging;
    if (!error) error = staging_time(&staging, kernel, timing);
    staging_close(&staging);
    return error;
}
