// Joins the parser to the folder, and turns their diagnostics into errors.
#include "api/program.h"

#include "parser/parser.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

Program program_empty(Context *ctx) {
    return (Program){.ctx = ctx, .parser = {parse_file, parse_expression}};
}

void program_open(Program *program, const TlSource *source) {
    Context *ctx = program->ctx;
    if (!source->text && !source->path) fail(ctx, "the source has neither a text nor a path");
    const Source *text = source->text ? source_from_text(ctx, source->path ? source->path : "<source>", source->text,
                                                         strlen(source->text))
                                      : source_from_file(ctx, source->path);
    program_load(program, text, source->defines, source->define_count);
}

void program_require_kernel(const Program *program) {
    if (!program->kernels.count) fail_at(program->ctx, (Span){program->tree->source, 0, 0}, "this file has no kernel");
}

TlError *diagnostics_error(const Context *ctx) {
    char *diagnostics = diagnostics_render(ctx);
    TlError *error = diagnostics ? error_new(TL_ERROR_COMPILE, "%s", diagnostics) : error_no_memory();
    free(diagnostics);
    return error;
}

typedef struct Run {
    Program program;
    const TlSource *source;
    ProgramWork *work;
    const void *argument;
    const char *text;
} Run;

static void open_and_work(void *argument) {
    Run *run = argument;
    if (run->source) program_open(&run->program, run->source);
    run->text = run->work(&run->program, run->argument);
}

TlError *program_run(const TlSource *source, ProgramWork *work, const void *argument, char **text) {
    Context ctx = {0};
    Run run = {program_empty(&ctx), source, work, argument, NULL};
    TlError *error = NULL;
    *text = NULL;
    if (attempt(&ctx, open_and_work, &run))
        *text = strdup(run.text);
    else
        error = diagnostics_error(&ctx);
    context_free(&ctx);
    return *text || error ? error : error_no_memory();
}
