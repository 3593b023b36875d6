// Fuzzes the .npy reader. An array that it accepts must lie within the file, and be the same once written and read.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/npy.h"
#include "runtime/element.h"
#include "tests/fuzz/fuzz.h"

static uint64_t element_at(const TlArgument *array, int64_t index) {
    return element_load(array->type, array->data, element_offset(array, index));
}

static void write_and_read(const TlArgument *array) {
    size_t size;
    char *bytes = npy_format(array, &size);
    TlArgument again;
    assert(!npy_parse(bytes, size, "again.npy", &again));
    assert(again.type == array->type && again.rank == array->rank);
    assert(!memcmp(again.shape, array->shape, sizeof again.shape));
    for (int64_t i = 0; i < element_count(array); i++) assert(element_at(&again, i) == element_at(array, i));
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *bytes = memcpy(malloc(size + !size), data, size); // with nothing after it, so that an overrun shows
    TlArgument array;
    TlError *error = npy_parse(bytes, size, "fuzz.npy", &array);
    if (!error) write_and_read(&array);
    tl_error_free(error);
    free(bytes);
    return 0;
}
