// Writes the launch header, which runtime/header.c reads.
#include "backend/launch_header.h"

#include "backend/spell.h"

void launch_header_start(Text *text, const char *target) {
    text_printf(text, "// tlc-ptx 1\n// target %s\n", target);
}

static void put_formulas(Text *text, const char *name, Expr *const *formulas, int count) {
    text_put(text, name);
    text_put(text, "(");
    for (int i = 0; i < count; i++) {
        if (i) text_put(text, ", ");
        expr_print(text, formulas[i]);
    }
    text_put(text, ")");
}

static void put_numbers(Text *text, const char *name, const int *numbers, int count) {
    text_put(text, name);
    for (int i = 0; i < count; i++) text_printf(text, "%s%d", i ? ", " : "(", numbers[i]);
    text_put(text, ")");
}

static void put_parameter(Text *text, const Parameter *parameter) {
    static const char *const roles[] = {[ROLE_IN] = "in",
                                        [ROLE_OUT] = "out",
                                        [ROLE_INOUT] = "inout",
                                        [ROLE_SCRATCH] = "scratch",
                                        [ROLE_ZEROED] = "zeroed"};
    const Tensor *tensor = parameter->tensor;
    if (tensor) {
        text_printf(text, "//   tensor %s %s %s", tensor->name, roles[tensor->role], type_name(tensor->type));
        put_formulas(text, " shape", tensor->extents, tensor->rank);
        put_formulas(text, " stride", tensor->strides, tensor->rank);
    } else {
        text_printf(text, "//   scalar %s %s", parameter->scalar->name, type_name(parameter->scalar->type));
    }
    text_put(text, "\n");
}

static void put_requirements(Text *text, const Kernel *kernel, Map *written) {
    FOR_EACH (requirement, kernel->requirements) {
        if (expr_is(requirement->condition, true)) continue;
        Text line = {.ctx = text->ctx};
        put_formulas(&line, "//   require ", &requirement->condition, 1);
        text_put(&line, " ");
        spell_string(&line, requirement->message, "\\x%02x");
        text_put(&line, "\n");
        if (map_get(written, line.data)) continue;
        map_put(text->ctx, written, line.data, line.data);
        text_put(text, line.data);
    }
}

static void put_map(Text *text, const MapRequest *map) {
    text_printf(text, "//   argument map %s", map->tensor);
    put_formulas(text, " when", &map->when, 1);
    put_numbers(text, " bytes", &map->element_bytes, 1);
    put_formulas(text, " extents", map->extents, map->rank);
    put_formulas(text, " strides", map->stride_bytes, map->rank - 1);
    put_numbers(text, " box", map->box, map->rank);
    put_numbers(text, " swizzle", &map->swizzle_bytes, 1);
    text_put(text, "\n");
}

static const char *kind_of(const Argument *argument) {
    if (argument->kind == ARGUMENT_SYMBOL) return argument->wide ? "s64" : "s32";
    return argument->kind == ARGUMENT_POINTER ? "pointer" : "scalar";
}

void launch_header_add(Text *text, const CompiledKernel *compiled, const Arguments *arguments) {
    const Kernel *kernel = compiled->variants.items[compiled->variants.count - 1].kernel; // the one that assumes least
    text_printf(text, "// kernel %s\n", kernel->name);
    FOR_EACH (parameter, kernel->parameters) put_parameter(text, parameter);
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *tensor = parameter->tensor;
        if (!tensor || !tensor->realign_when) continue;
        text_printf(text, "//   realign %s", tensor->name);
        put_formulas(text, " when", &tensor->realign_when, 1);
        text_put(text, "\n");
    }
    Map written = {0};
    for (int i = 0; i < compiled->variants.count; i++)
        put_requirements(text, compiled->variants.items[i].kernel, &written);
    put_formulas(text, "//   grid", kernel->grid, 3);
    put_numbers(text, "\n//   cluster", kernel->cluster, 3);
    text_put(text, "\n");
    FOR_EACH (argument, arguments->values)
        text_printf(text, "//   argument %s %s\n", kind_of(*argument), (*argument)->name);
    FOR_EACH (map, arguments->maps) put_map(text, *map);
    for (int i = 0; i < compiled->variants.count; i++) {
        const Variant *variant = &compiled->variants.items[i];
        text_printf(text, "//   entry %s threads(%d) shared(%lld)", variant->name, variant->kernel->threads,
                    (long long)variant->shared_bytes);
        put_formulas(text, " when", &variant->when, 1);
        text_put(text, "\n");
    }
}
