// Collects and declares a kernel's PTX parameters.
#include "backend/arguments.h"

#include <string.h>

#include "backend/ptx_register.h"
#include "runtime/limits/limits.h"

static Argument *add_argument(Context *ctx, Arguments *arguments, const char *symbol, Argument argument) {
    Text parameter = {.ctx = ctx};
    text_put(&parameter, "arg$");
    text_put(&parameter, argument.name);
    for (char *dot = parameter.data; (dot = strchr(dot, '.'));) *dot = '$';
    Argument *added = NEW(ctx, Argument);
    *added = argument;
    added->parameter = parameter.data;
    PUSH(ctx, arguments->values, added);
    map_put(ctx, &arguments->by_symbol, symbol, added);
    return added;
}

void arguments_start(Context *ctx, Arguments *arguments, const Kernel *kernel) {
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *tensor = parameter->tensor;
        Expr *scalar = parameter->scalar;
        if (tensor)
            add_argument(ctx, arguments, format(ctx, "%s.address", tensor->name),
                         (Argument){ARGUMENT_POINTER, tensor->name, .wide = true});
        else
            add_argument(ctx, arguments, scalar->name,
                         (Argument){ARGUMENT_SCALAR, scalar->name, .wide = type_bits(scalar->type) == 64});
    }
}

const Argument *arguments_use(Context *ctx, Arguments *arguments, Expr *symbol) {
    Argument *argument = map_get(&arguments->by_symbol, symbol->name);
    if (!argument)
        argument = add_argument(ctx, arguments, symbol->name, (Argument){ARGUMENT_SYMBOL, .name = symbol->name});
    // One entry may know a narrower range than the other; it then reads the low half.
    if (argument->kind == ARGUMENT_SYMBOL) argument->wide |= register_class(symbol) == REG_B64;
    return argument;
}

const char *arguments_map_parameter(Context *ctx, int number) {
    return format(ctx, "map$%d", number);
}

void arguments_declare(Text *text, const Arguments *arguments) {
    const char *separator = "\n\t";
    text_put(text, "(");
    FOR_EACH (argument, arguments->values) {
        text_put(text, separator);
        text_put(text, (*argument)->wide ? ".param .b64 " : ".param .b32 ");
        text_put(text, (*argument)->parameter);
        separator = ",\n\t";
    }
    for (int i = 0; i < arguments->maps.count; i++)
        text_printf(text, "%s.param .align %d .b8 %s[%d]", separator, TENSOR_MAP_ALIGNMENT,
                    arguments_map_parameter(text->ctx, i), TENSOR_MAP_BYTES);
    text_put(text, ")\n");
}
