// Runs the passes on each kernel: once for aligned arguments, and again for any arguments if that relied on something.
#include "ir/passes/passes.h"

#include "ir/passes/build.h"
#include "ir/passes/realign.h"

static void (*const passes[])(Build *) = {
    drop_guarded_edges,
    prepare,
    add_rings,
    choose_products,
    pipeline_loops,
    pad_tiles,
    infer_register_layouts,
    insert_conversions,
    balance_registers,
    stage_stores,
    infer_shared_layouts,
    plan_copies,
    allocate_shared,
    place_barriers,
};

typedef struct Job {
    Program *program;
    Module *module;
    Targets *targets;
    bool target_is_named;
    Explanation *explanation;
    int index;
    Kernel *kernel;
} Job;

static Entry *compile_entry(Job *job, Build *build) {
    Context *ctx = build->ctx;
    Kernel *kernel = build->kernel;
    build->x = kernel->exprs;
    build->target = job->module->target;
    build->target_is_named = job->target_is_named;
    build->when = expr_bool(build->x, true);
    // Both entries lay shared memory out alike, so that `explain` has one layout to print.
    for (int i = 0; i < kernel->tensors.count && build->aligned; i++)
        if (kernel->tensors.items[i]->space == SPACE_SHARED)
            kernel->tensors.items[i]->layout = build->aligned->kernel->tensors.items[i]->layout;
    for (int i = 0; i < COUNT_OF(passes); i++) {
        ctx->at = kernel->span;
        passes[i](build);
    }
    Entry *entry = NEW(ctx, Entry);
    *entry = (Entry){.kernel = kernel,
                     .name = build->aligned ? format(ctx, "%s$general", kernel->name) : kernel->name,
                     .when = build->when,
                     .shared_bytes = build->shared_bytes,
                     .registers = build->registers,
                     .maps = build->maps,
                     .code = lower_entry(build)};
    if (job->explanation) explain_entry(build, job->explanation);
    return entry;
}

static void fold(void *argument) {
    Job *job = argument;
    Kernel *kernel = fold_kernel(job->program, job->index);
    meet_needs(kernel, job->targets);
    job->kernel = kernel;
}

static void compile(void *argument) {
    Job *job = argument;
    Context *ctx = job->program->ctx;
    Build *aligned = NEW(ctx, Build), *general = NEW(ctx, Build);
    *aligned = (Build){.ctx = ctx, .kernel = job->kernel};
    CompiledKernel compiled = {{compile_entry(job, aligned)}, 1};
    if (!expr_is(aligned->when, 1)) {
        *general = (Build){.ctx = ctx, .kernel = fold_kernel(job->program, job->index), .aligned = aligned};
        compiled.entries[compiled.entry_count++] = compile_entry(job, general);
    }
    PUSH(ctx, job->module->kernels, compiled);
}

static void add_realigners(Program *program, Module *module) {
    for (int bits = 8; bits <= 64; bits *= 2) {
        Build *build = NEW(program->ctx, Build);
        *build = (Build){.ctx = program->ctx, .kernel = realigning_kernel(program, module, bits)};
        if (build->kernel)
            PUSH(program->ctx, module->kernels, (CompiledKernel){{compile_entry(&(Job){.module = module}, build)}, 1});
    }
}

Module *compile_kernels(Context *ctx, Program *program, TargetRequest request, Explanation *explanation) {
    Module *module = NEW(ctx, Module);
    Targets targets = targets_for(ctx, request);
    int count = program->kernels.count;
    Job *jobs = NEW_ARRAY(ctx, Job, count);
    for (int i = 0; i < count && !program->stopped; i++) {
        jobs[i] = (Job){program, module, &targets, request.name || request.needs_gpu, explanation, i, NULL};
        attempt(ctx, fold, &jobs[i]);
    }
    module->target = targets.items[0];
    for (int i = 0; i < count && !program->stopped; i++)
        if (jobs[i].kernel) attempt(ctx, compile, &jobs[i]);
    if (ctx->error_count) unwind(ctx);
    add_realigners(program, module);
    return module;
}
