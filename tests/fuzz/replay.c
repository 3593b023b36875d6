// Takes libFuzzer's place in the test suite: gives a target each file that is named.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/file.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        char *bytes;
        size_t size;
        fprintf(stderr, "%s\n", paths[i]);
        if (file_read(paths[i], SIZE_MAX, &bytes, &size)) return EXIT_FAILURE;
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        free(bytes);
    }
    printf("%d passed, 0 failed\n", count - 1);
    return EXIT_SUCCESS;
}
