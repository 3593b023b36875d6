#include "tests/unit/folded.h"

#include "api/program.h"
#include "ir/tile/dump.h"

#include <check.h>
#include <string.h>

typedef struct Folding {
    Program program;
    TlSource source;
    Kernel *kernel;
} Folding;

static void fold_first(void *argument) {
    Folding *folding = argument;
    program_open(&folding->program, &folding->source);
    folding->kernel = fold_kernel(&folding->program, 0);
    link_kernel(folding->kernel);
}

Kernel *folded_kernel(Context *ctx, const char *source) {
    Folding folding = {.program = program_empty(ctx), .source = {.text = source}};
    if (!attempt(ctx, fold_first, &folding)) ck_abort_msg("%s", diagnostics_render(ctx));
    return folding.kernel;
}

Stmt *nth_statement(Kernel *kernel, StmtKind kind, int n) {
    Block all = statements_within(kernel->exprs, &kernel->body);
    FOR_EACH (stmt, all)
        if ((*stmt)->kind == kind && n-- == 0) return *stmt;
    ck_abort_msg("too few statements of kind %d in\n%s", kind, kernel_text(kernel));
    return NULL;
}

Tensor *tensor_named(const Kernel *kernel, const char *name) {
    FOR_EACH (tensor, kernel->tensors)
        if ((*tensor)->name && !strcmp((*tensor)->name, name)) return *tensor;
    ck_abort_msg("no tensor is named %s", name);
    return NULL;
}

const char *kernel_text(const Kernel *kernel) {
    Text text = {.ctx = kernel->ctx};
    dump_kernel(&text, kernel, NULL);
    return text_string(&text);
}
