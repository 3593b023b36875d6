// Runs a file's kernel on the GPU with each tensor in an allocation of just its size, so that compute-sanitizer sees
// any access outside it; a check's guard bands would hide those. The tensors are random, and scalars are 1.
//     exact_buffers FILE.tl [-D NAME=EXPR] M=1,N=2,K=3 ...
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/sample.h"
#include "runtime/error.h"

static TlError *run_at(TlKernel *kernel, char *sizes) {
    printf("%s: ", sizes);
    fflush(stdout);
    TlExtent extents[TL_MAX_PARAMETERS];
    int extent_count = 0, count;
    for (char *name; (name = strsep(&sizes, "=")) && sizes && extent_count < TL_MAX_PARAMETERS;)
        extents[extent_count++] = (TlExtent){name, atoll(strsep(&sizes, ","))};
    const TlParameter *parameters = tl_parameters(kernel, &count);
    TlArgument arguments[TL_MAX_PARAMETERS] = {0};
    for (int i = 0; i < count; i++)
        if (parameters[i].role == TL_SCALAR) arguments[i] = tl_integer(1);
    TlError *error = tl_infer(kernel, arguments, count, extents, extent_count);
    void *memory[TL_MAX_PARAMETERS] = {0};
    for (int i = 0; i < count && !error; i++) {
        if (arguments[i].rank == TL_SCALAR_RANK || (error = tensor_allocate(&arguments[i]))) continue;
        memory[i] = arguments[i].data;
        tensor_randomize(&arguments[i], (uint64_t)i + 1, 0);
    }
    const char *entry = NULL;
    if (!error) error = tl_run(kernel, arguments, count, &(TlLaunch){.entry = &entry});
    printf("entry %s\n", entry ? entry : "none");
    for (int i = 0; i < count; i++) free(memory[i]);
    return error;
}

int main(int count, char **words) {
    TlModule *module;
    int defines = count > 3 && !strcmp(words[2], "-D");
    TlSource source = {.path = words[1], .defines = (const char *const *)words + 3, .define_count = defines};
    TlError *error = tl_compile(&source, &module);
    for (int i = 2 + 2 * defines; i < count && !error; i++) error = run_at(tl_kernel_at(module, 0), words[i]);
    if (error) fprintf(stderr, "%s\n", error->message);
    tl_error_free(error);
    tl_free(module);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
