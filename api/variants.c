// A kernel is compiled first for aligned arguments. If that relied on something, it is compiled again for any.
#include "api/variants.h"

#include "api/realign.h"
#include "ir/explain/annotate.h"
#include "ir/lower/lower.h"
#include "ir/passes/passes.h"
#include "ir/tile/clone.h"

#include <stdlib.h>

typedef struct Compiler {
    Program *program;
    Targets targets;
    bool target_is_named;
    bool verifies;
    Explanation *explanation;
    VEC(const Kernel *) kernels; // as folded; every variant starts from a clone
    Module *module;
} Compiler;

typedef struct Job {
    Compiler *compiler;
    int index;
} Job;

static void fold_one(void *argument) {
    const Job *job = argument;
    Compiler *c = job->compiler;
    const Kernel *kernel = fold_kernel(c->program, job->index);
    meet_needs(kernel, &c->targets);
    PUSH(c->program->ctx, c->kernels, kernel);
}

// The target is known only once every kernel has said what it needs.
static Compiler fold_all(Program *program, TargetRequest request) {
    Compiler c = {.program = program,
                  .targets = targets_for(program->ctx, request),
                  .target_is_named = request.name || request.needs_gpu,
                  .verifies = getenv("TLC_VERIFY")};
    for (int i = 0; i < program->kernels.count && !program->stopped; i++)
        attempt(program->ctx, fold_one, &(Job){&c, i});
    return c;
}

static Build *start_build(const Compiler *c, const Kernel *folded) {
    Kernel *kernel = clone_kernel(folded);
    Build *build = NEW(kernel->ctx, Build);
 Schedule schedule = neutral_schedule();
 for (Knob knob = 0; knob < KNOB_COUNT; knob++) if (kernel->pins.knobs[knob] != KNOB_OPEN) schedule.knobs[knob] = kernel->pins.knobs[knob];
 if (!kernel->threads) kernel->threads = schedule.knobs[KNOB_THREADS] = (int)round_up_to(larger(kernel->least_threads, WARPGROUP_THREADS), WARP_THREADS);
    *build = (Build){.ctx = kernel->ctx,
                     .x = kernel->exprs,
                     .kernel = kernel, .schedule = schedule, .target = c->targets.items[0],
                     .target_is_named = c->target_is_named,
                     .when = expr_bool(kernel->exprs, true)};
    return build;
}

// Both variants lay shared memory out alike, so that `explain` has one layout to print.
static Build *start_general_build(const Compiler *c, const Kernel *folded, const Build *aligned) {
    Build *general = start_build(c, folded);
    general->is_general = true;
    general->aligned_twin = aligned;
    const Layout **layouts = NEW_ARRAY(general->ctx, const Layout *, folded->tensors.count);
    FOR_EACH (tile, aligned->kernel->tensors)
        if ((*tile)->origin) layouts[(*tile)->origin->id] = (*tile)->layout;
    FOR_EACH (tile, general->kernel->tensors)
        if ((*tile)->space == SPACE_SHARED) (*tile)->layout = layouts[(*tile)->origin->id];
    return general;
}

static void add_variant(const Compiler *c, CompiledKernel *compiled, Build *build) {
    Kernel *kernel = build->kernel;
    run_passes(build, pass_count(), c->verifies);
    PUSH(build->ctx, compiled->variants,
         (Variant){.kernel = kernel,
                   .name = build->is_general ? format(build->ctx, "%s$general", kernel->name) : kernel->name,
                   .when = build->when,
                   .shared_bytes = build->shared_bytes,
                   .registers = build->registers,
                   .maps = build->maps,
                   .code = lower_variant(build),
                   .shares_launch = build->is_general});
    if (c->explanation) explain_variant(build, c->explanation);
}

static void compile_one(void *argument) {
    const Job *job = argument;
    const Compiler *c = job->compiler;
    const Kernel *folded = c->kernels.items[job->index];
    CompiledKernel compiled = {0};
    Build *aligned = start_build(c, folded);
    add_variant(c, &compiled, aligned);
    if (!expr_is(aligned->when, true)) add_variant(c, &compiled, start_general_build(c, folded, aligned));
    PUSH(folded->ctx, c->module->kernels, compiled);
}

// The loader launches these with aligned targets only, and they are no part of an explanation.
static void add_realigners(Compiler *c) {
    c->explanation = NULL;
    for (int bits = 8; bits <= 64; bits *= 2) {
        const Kernel *kernel = realigning_kernel(c->program, c->module, bits);
        if (!kernel) continue;
        CompiledKernel compiled = {0};
        add_variant(c, &compiled, start_build(c, kernel));
        PUSH(kernel->ctx, c->module->kernels, compiled);
    }
}

Module *compile_kernels(Program *program, TargetRequest request, Explanation *explanation) {
    Context *ctx = program->ctx;
    Compiler c = fold_all(program, request);
    c.explanation = explanation;
    c.module = NEW(ctx, Module);
    c.module->target = c.targets.items[0];
    for (int i = 0; i < c.kernels.count && !program->stopped; i++) attempt(ctx, compile_one, &(Job){&c, i});
    if (ctx->error_count) unwind(ctx);
    add_realigners(&c);
    return c.module;
}

// Whether a kernel has a general variant is known only once its aligned one has been compiled.
static Build *start_last_build(const Compiler *c, const Kernel *folded) {
    Build *aligned = start_build(c, folded);
    add_variant(c, &(CompiledKernel){0}, aligned);
    return expr_is(aligned->when, true) ? start_build(c, folded) : start_general_build(c, folded, aligned);
}

const char *dump_kernels(Program *program, TargetRequest request, const char *pass, bool is_general) {
    Context *ctx = program->ctx;
    int count = pass ? pass_named(ctx, pass) + 1 : 0;
    Compiler c = fold_all(program, request);
    if (ctx->error_count) unwind(ctx);
    Text text = {.ctx = ctx};
    FOR_EACH (folded, c.kernels) {
        Build *build = is_general ? start_last_build(&c, *folded) : start_build(&c, *folded);
        run_passes(build, count, c.verifies);
        dump_kernel(&text, build->kernel, annotate_plan);
    }
    return text_string(&text);
}
