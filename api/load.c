// tl_compile: from .tl source to a loaded module, with code for each kind of GPU in the machine.
#include "api/compile.h"
#include "ir/machine/target.h"
#include "runtime/driver.h"
#include "runtime/error.h"
#include "runtime/module.h"
#include "runtime/release.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Copies the text, unless the module has that warning already.
static TlError *add_warning(TlModule *module, const char *text) {
    for (int i = 0; i < module->warning_count; i++)
        if (!strcmp(module->warnings[i], text)) return NULL;
    char **warnings = realloc(module->warnings, ((size_t)module->warning_count + 1) * sizeof *warnings);
    if (!warnings) return error_no_memory();
    module->warnings = warnings;
    return (warnings[module->warning_count++] = strdup(text)) ? NULL : error_no_memory();
}

static TlError *compile_module(const TlSource *source, const TlGpu *gpu, TlModule **module) {
    Compilation compilation;
    TlError *error = compile_for_gpu(source, gpu, &compilation);
    if (!error) {
        error = module_adopt(compilation.ptx, source->path, module);
        compilation.ptx = NULL;
    }
    for (int i = 0; i < compilation.warning_count && !error; i++) error = add_warning(*module, compilation.warnings[i]);
    compilation_free(&compilation);
    return error;
}

// A driver knows its GPU's target, but some instructions of that target came with later drivers. Returns the release
// that the module needs and the driver is not, or NULL.
static const Release *missing_release(const TlModule *module, const TlGpu *gpu) {
    const Target *native = target_native(gpu->capability);
    const Release *needed = release_for_ptx(module->ptx);
    bool is_missing =
        native && needed && needed->ptx_version > native->ptx_version && needed->cuda > gpu->driver_version;
    return is_missing ? needed : NULL;
}

static TlError *compile_for(const TlSource *source, const TlGpu *gpu, TlModule **module) {
    TRY(compile_module(source, gpu, module));
    const Release *needed = source->arch ? NULL : missing_release(*module, gpu);
    if (!needed) return NULL;
    char warning[256];
    snprintf(warning, sizeof warning,
             "warning: compiled for the portable target, since the code for %s needs NVIDIA driver %d or later\n",
             (*module)->header.target, needed->driver);
    tl_free(*module);
    *module = NULL;
    TRY(compile_module(source, NULL, module));
    return add_warning(*module, warning);
}

// A GPU that the source does not compile for gets no code of its own, and a launch there says what it lacks.
static TlError *add_sibling(const TlSource *source, const TlGpu *gpu, TlModule *module) {
    TlModule *sibling = NULL;
    TlError *error = compile_for(source, gpu, &sibling);
    if (error) {
        tl_free(sibling);
        if (error->kind != TL_ERROR_COMPILE) return error;
        tl_error_free(error);
        return NULL;
    }
    sibling->capability = gpu->capability;
    sibling->next_sibling = module->next_sibling;
    module->next_sibling = sibling;
    for (int i = 0; i < sibling->warning_count; i++) TRY(add_warning(module, sibling->warnings[i]));
    return NULL;
}

static TlError *compile_for_machine(const TlSource *source, TlModule **module) {
    TlGpu current, gpu;
    if (source->arch && strcmp(source->arch, ARCH_NATIVE) != 0) return compile_module(source, NULL, module);
    TlError *absent = tl_describe_gpu(0, &current);
    if (absent) {
        tl_error_free(absent);
        return compile_module(source, NULL, module);
    }
    TRY(compile_for(source, &current, module));
    (*module)->capability = current.capability;
    int count;
    TRY(driver_count_gpus(&count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        TRY(tl_describe_gpu(TL_GPU(ordinal), &gpu));
        if (!module_for_capability(*module, gpu.capability)) TRY(add_sibling(source, &gpu, *module));
    }
    return NULL;
}

TlError *tl_compile(const TlSource *source, TlModule **module) {
    *module = NULL;
    TlError *error = compile_for_machine(source, module);
    if (!error) return NULL;
    tl_free(*module);
    *module = NULL;
    return error;
}
