// The loader reads the PTX that was just written and says which entry it would run, so the report cannot disagree with
// a launch.
#include "api/explain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/pinning.h"
#include "api/program.h"
#include "api/report.h"
#include "runtime/error.h"

typedef struct Explainer {
    const TlSource *source;
    const ExplainRequest *request;
    TlModule *module;
    TlError *error; // of the loader
    char *text;
} Explainer;

static void require(Explainer *e, Context *ctx, TlError *error) {
    e->error = error;
    if (error) unwind(ctx);
}

static TlExtent *read_sizes(const Explainer *e, Context *ctx) {
    TlExtent *sizes = NEW_ARRAY(ctx, TlExtent, e->request->size_count);
    for (int i = 0; i < e->request->size_count; i++) {
        const char *word = e->request->sizes[i], *digits = strchr(word, '=') + 1;
        char *end;
        errno = 0;
        sizes[i] = (TlExtent){copy_string(ctx, word, (size_t)(digits - 1 - word)), strtoll(digits, &end, 10)};
        if (errno || end == digits || *end) fail_at(ctx, (Span){0}, "%s: a size must be an integer", word);
        bool is_known = false;
        for (int k = 0; k < tl_kernel_count(e->module); k++)
            is_known |= kernel_has_size(tl_kernel_at(e->module, k), sizes[i].name);
        if (!is_known) fail_at(ctx, (Span){0}, "%s: no kernel has a size of that name, and it is no const", word);
        for (int j = 0; j < i; j++)
            if (!strcmp(sizes[j].name, sizes[i].name)) fail_at(ctx, (Span){0}, "%s is given twice", sizes[i].name);
    }
    return sizes;
}

// The GPU in this machine if that was asked for, and else one that is typical of the target.
static TlGpu gpu_for(Explainer *e, Context *ctx, const Target *target) {
    TlGpu gpu = {.capability = target->sm,
                 .multiprocessors = target->rates->typical_sms,
                 .shared_bytes = (int)target_ceiling().block_shared_bytes};
    if (e->source->arch && !strcmp(e->source->arch, ARCH_NATIVE)) require(e, ctx, tl_describe_gpu(0, &gpu));
    return gpu;
}

static Subject subject_of(Explainer *e, Context *ctx, const Scheduling *scheduling, const TlExtent *sizes) {
    Subject subject = {.scheduling = scheduling, .gpu = gpu_for(e, ctx, scheduling->device.target)};
    require(e, ctx, tl_find_kernel(e->module, scheduling->declaration->kernel.name.text, &subject.kernel));
    VEC(TlExtent) own = {0};
    for (int i = 0; i < e->request->size_count; i++)
        if (kernel_has_size(subject.kernel, sizes[i].name)) PUSH(ctx, own, sizes[i]);
    if (!own.count) return subject;
    Preview *launch = NEW(ctx, Preview);
    require(e, ctx, preview_sizes(subject.kernel, own.items, own.count, &subject.gpu, launch));
    subject.launch = launch;
    subject.sizes = sizes_text(ctx, own.items, own.count);
    subject.picked = kept_for_launch(scheduling, launch);
    if (!subject.picked)
        fail_at(ctx, (Span){0}, "at %s, no entry of %s would run", subject.sizes, tl_kernel_name(subject.kernel));
    return subject;
}

static void study(void *user, const Compiled *compiled) {
    Explainer *e = user;
    Context *ctx = compiled->program->ctx;
    require(e, ctx, tl_load(compiled->ptx, &e->module));
    const TlExtent *sizes = read_sizes(e, ctx);
    Subjects subjects = {0};
    FOR_EACH (scheduling, compiled->kernels) PUSH(ctx, subjects, subject_of(e, ctx, scheduling, sizes));
    const char *text = !e->request->with_pins   ? report_on(ctx, &subjects)
                       : e->request->size_count ? source_with_schedules(compiled->program, &subjects)
                                                : source_with_layouts(e->source, compiled);
    e->text = strdup(text);
    if (!e->text) require(e, ctx, error_no_memory());
}

static TlError *explain(const TlSource *source, const ExplainRequest *request, Compilation *result, char **text) {
    Explainer e = {.source = source, .request = request};
    TlError *error = compile_for_gpu(source, NULL, (CompileOptions){.study = study, .user = &e}, result);
    tl_free(e.module);
    *text = e.text;
    if (e.error) tl_error_free(error);
    TRY(e.error ? e.error : error);
    if (!request->with_pins || !request->size_count) return NULL;
    // With its schedule pinned the kernel has one layout for each tile, so those can be pinned next.
    TlSource scheduled = *source;
    scheduled.text = e.text;
    Compilation again;
    error = explain(&scheduled, &(ExplainRequest){.with_pins = true}, &again, text);
    compilation_free(&again);
    free(e.text);
    return error;
}

typedef struct Sorting {
    const ExplainRequest *given;
    ExplainRequest *request; // gets the sizes
    const char **defines;    // gets the rest
    int *define_count;
} Sorting;

static const char *sort_words(Program *program, const void *argument) {
    const Sorting *s = argument;
    for (int i = 0; i < s->given->size_count; i++) {
        const char *word = s->given->sizes[i];
        if (program_has_constant(program, copy_string(program->ctx, word, strcspn(word, "="))))
            s->defines[(*s->define_count)++] = word;
        else
            s->request->sizes[s->request->size_count++] = word;
    }
    return "";
}

TlError *compile_explained(const TlSource *source, const ExplainRequest *request, Compilation *result, char **text) {
    *result = (Compilation){0};
    *text = NULL;
    if (!request->size_count) return explain(source, request, result, text);
    const char *defines[source->define_count + request->size_count], *sizes[request->size_count];
    for (int i = 0; i < source->define_count; i++) defines[i] = source->defines[i];
    TlSource defined = *source;
    defined.defines = defines;
    ExplainRequest rest = {.sizes = sizes, .with_pins = request->with_pins};
    char *nothing;
    TRY(program_run(source, sort_words, &(Sorting){request, &rest, defines, &defined.define_count}, &nothing));
    free(nothing);
    return explain(&defined, &rest, result, text);
}
