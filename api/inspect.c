// The work behind `tlc eval` and `tlc --dump`.
#include "api/inspect.h"

#include "api/program.h"
#include "api/variants.h"
#include "ir/passes/passes.h"
#include "runtime/error.h"

static const char *value_as_text(Program *program, const void *expression) {
    return format(program->ctx, "%s\n", value_text(program->ctx, program_evaluate(program, expression)));
}

static const char *value_as_json(Program *program, const void *expression) {
    return format(program->ctx, "%s\n", value_json(program->ctx, program_evaluate(program, expression)));
}

TlError *inspect_value(const TlSource *source, const char *expression, bool as_json, char **text) {
    return program_run(source, as_json ? value_as_json : value_as_text, expression, text);
}

typedef struct DumpRequest {
    TargetRequest target;
    const char *pass;
    bool is_general;
} DumpRequest;

static const char *tile_ir(Program *program, const void *argument) {
    const DumpRequest *request = argument;
    return dump_kernels(program, request->target, request->pass, request->is_general);
}

TlError *inspect_tile_ir(const TlSource *source, const char *pass, bool is_general, char **text) {
    DumpRequest request = {.pass = pass, .is_general = is_general};
    *text = NULL;
    TRY(request_target(source->arch, NULL, &request.target));
    return program_run(source, tile_ir, &request, text);
}

const char *inspect_pass_name(int index) {
    return pass_name(index);
}
