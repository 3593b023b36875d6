#include "api/realign.h"

#include <string.h>

// Each thread gathers vectors element by element, and stores them whole. Y's rows are padded to whole vectors.
static const char text[] = "const T = u16;\n"
                           "const LOAD = vector.b16;\n"
                           "const TILE = (16, 32 * 128 / bits(T));\n"
                           "kernel realign(X: T[M,N], out Y: T[M,P])\n"
                           "    grid(ceil_div(M,TILE[0]) * ceil_div(P,TILE[1])) threads(256) {\n"
                           "    let columns = u32(ceil_div(P,TILE[1]));\n"
                           "    let at = (s64(u32(block.x) / columns), s64(u32(block.x) % columns));\n"
                           "    reg values: T[TILE[0],TILE[1]];\n"
                           "    copy(tile(X, TILE, at), values) with LOAD;\n"
                           "    copy(values, tile(Y, TILE, at));\n"
                           "}\n";

static bool is_asked_for(const Module *module, int bits) {
    FOR_EACH (compiled, module->kernels)
        FOR_EACH (variant, compiled->variants)
            FOR_EACH (parameter, variant->kernel->parameters)
                if (parameter->tensor && parameter->tensor->realign_when && type_bits(parameter->tensor->type) == bits)
                    return true;
    return false;
}

Kernel *realigning_kernel(const Program *program, const Module *module, int bits) {
    if (!is_asked_for(module, bits)) return NULL;
    Context *ctx = program->ctx;
    Program own = {.ctx = ctx, .parser = program->parser};
    const char *defines[] = {format(ctx, "T=u%d", bits), format(ctx, "LOAD=vector.b%d", bits)};
    program_load(&own, source_from_text(ctx, "<realign>", text, strlen(text)), defines, COUNT_OF(defines));
    Kernel *kernel = fold_kernel(&own, 0);
    kernel->name = format(ctx, "realign$%d", bits);
    return kernel;
}
