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
    NpyFile file;
    file.bytes = npy_format(array, &file.size);
    assert(!npy_parse(&file, "again.npy", array->type));
    TlArgument again = file.array;
    bool numpy_lacks_it = array->type == TL_BF16 || array->type == TL_E4M3 || array->type == TL_E5M2;
    assert(again.type == (numpy_lacks_it ? TL_F32 : array->type) && again.rank == array->rank);
    assert(!memcmp(again.shape, array->shape, sizeof again.shape));
    for (int64_t i = 0; i < element_count(array); i++) {
        uint64_t element = element_at(array, i);
        assert(element_convert(again.type, array->type, &element) && element == element_at(&again, i));
    }
    free(file.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *bytes = memcpy(malloc(size + !size), data, size); // with nothing after it, so that an overrun shows
    NpyFile file = {.bytes = bytes, .size = size};
    TlError *error = npy_parse(&file, "fuzz.npy", TL_E4M3);
    if (!error) write_and_read(&file.array);
    tl_error_free(error);
    free(bytes);
    return 0;
}
