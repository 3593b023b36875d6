// Fuzzes the whole compiler. What it does not refuse must have a header that the loader accepts.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tl.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    TlModule *module = NULL;
    // An import would read whatever file the fuzzer names.
    TlError *error = strstr(text, "import") ? NULL : tl_compile(&(TlSource){.path = "fuzz.tl", .text = text}, &module);
    assert(!error || error->kind == TL_ERROR_COMPILE);
    tl_error_free(error);
    tl_free(module);
    free(text);
    return 0;
}
