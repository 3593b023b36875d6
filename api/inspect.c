// The work behind `tlc eval` and `tlc --dump`.
#include "api/inspect.h"

#include "api/program.h"
#include "ir/dump_tile.h"

static const char *value_as_text(Program *program, const void *expression) {
    return format(program->ctx, "%s\n", value_text(program->ctx, program_evaluate(program, expression)));
}

static const char *value_as_json(Program *program, const void *expression) {
    return format(program->ctx, "%s\n", value_json(program->ctx, program_evaluate(program, expression)));
}

TlError *inspect_value(const TlSource *source, const char *expression, bool as_json, char **text) {
    return program_run(source, as_json ? value_as_json : value_as_text, expression, text);
}

static const char *tile_ir(Program *program, const void *unused) {
    (void)unused;
    Text text = {.ctx = program->ctx};
    for (int i = 0; i < program->kernels.count; i++) dump_kernel(&text, fold_kernel(program, i));
    return text_string(&text);
}

TlError *inspect_tile_ir(const TlSource *source, char **text) {
    return program_run(source, tile_ir, NULL, text);
}
