// Fuzzes the reader of a .ptx file's header, and all that a launch computes from one before it touches a device.
#include <stdlib.h>
#include <string.h>

#include "api/sample.h"
#include "runtime/choose.h"
#include "runtime/error.h"
#include "runtime/module.h"
#include "runtime/parameters.h"
#include "tests/fuzz/fuzz.h"

static TlError *copy_map(const void *device, const TensorMap *map, const char *tensor, void *parameter) {
    (void)device, (void)tensor;
    memcpy(parameter, map, sizeof *map);
    return NULL;
}

static TlError *plan_a_launch(const TlModule *module, const TlKernel *kernel) {
    int count, extent_count = 0;
    const TlParameter *parameters = tl_parameters(kernel, &count);
    TlArgument arguments[TL_MAX_PARAMETERS] = {0};
    TlExtent extents[MAX_SYMBOLS];
    choose_extents(kernel, arguments, extents, &extent_count);
    TRY(tl_infer(kernel, arguments, count, extents, extent_count));
    for (int i = 0; i < count; i++) {
        if (!arguments[i].type) arguments[i] = tl_integer(1);
        if (parameters[i].rank != TL_SCALAR_RANK) arguments[i].data = (void *)((uintptr_t)(i + 1) << 52); // never read
    }
    Binding binding;
    TRY(bind_arguments(&binding, kernel->header, arguments, count, 4));
    _Alignas(64) uint8_t block[MAX_PARAMETER_BYTES];
    Plan plan;
    TRY(choose_entry(&binding, NULL, NULL, &plan));
    if (!plan.entry) return NULL;
    TRY(fill_parameters(&binding, copy_map, NULL, block));
    free(module_text_of_entry(module, plan.entry));
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    TlModule *module = NULL;
    tl_error_free(tl_load(text, &module));
    for (int i = 0; module && i < tl_kernel_count(module); i++)
        tl_error_free(plan_a_launch(module, tl_kernel_at(module, i)));
    tl_free(module);
    free(text);
    return 0;
}
