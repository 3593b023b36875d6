#include "api/preview.h"

#include "runtime/bind.h"
#include "runtime/error.h"
#include "runtime/module.h"

TlError *preview_launch(TlKernel *kernel, const TlArgument *arguments, int count, const TlGpu *gpu, Preview *preview) {
    const KernelHeader *header = kernel->header;
    Binding binding;
    TlEstimate estimates[TL_MAX_ENTRIES];
    TRY(bind_arguments(&binding, header, arguments, count, gpu->multiprocessors));
    TRY(tl_estimate(kernel, arguments, count, gpu, estimates));
    *preview = (Preview){0};
    for (int i = 0; i < header->symbol_count; i++)
        if (binding.symbols.known[i])
            preview->symbols[preview->symbol_count++] = (TlExtent){header->symbols[i], binding.symbols.values[i]};
    for (int i = 0; i < header->entry_count; i++) {
        if (!estimates[i].applies) continue;
        if (estimates[i].chosen) preview->entry = header->entries[i].name;
        preview->applicable[preview->applicable_count].name = header->entries[i].name;
        preview->applicable[preview->applicable_count++].seconds = estimates[i].seconds;
    }
    return NULL;
}

bool kernel_has_size(const TlKernel *kernel, const char *name) {
    return header_symbol(kernel->header, name) > SM_COUNT_SYMBOL;
}

TlError *preview_sizes(TlKernel *kernel, const TlExtent *sizes, int count, const TlGpu *gpu, Preview *preview) {
    TlExtent own[MAX_SYMBOLS];
    TlArgument arguments[TL_MAX_PARAMETERS] = {0};
    int own_count = 0, parameter_count;
    const TlParameter *parameters = tl_parameters(kernel, &parameter_count);
    for (int i = 0; i < count && own_count < MAX_SYMBOLS; i++)
        if (kernel_has_size(kernel, sizes[i].name)) own[own_count++] = sizes[i];
    TRY(bind_missing(kernel->header, arguments, parameter_count, own, own_count, true));
    // The addresses are never followed, but the loader refuses tensors that overlap.
    uintptr_t address = SCRATCH_ALIGNMENT;
    for (int i = 0; i < parameter_count; i++) {
        if (!arguments[i].type) arguments[i] = tl_integer(1);
        if (parameters[i].role > TL_INOUT) continue;
        arguments[i].data = (void *)address;
        address += rounded_up(tl_tensor_bytes(&arguments[i]), SCRATCH_ALIGNMENT);
    }
    return preview_launch(kernel, arguments, parameter_count, gpu, preview);
}
