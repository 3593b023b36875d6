// The C side of interfaces.py, which loads it as a library: a loop of launches, as a user's program would have it.
#include "runtime/tl.h"

// What Python says of one argument. A scalar has no type.
typedef struct Described {
    const char *type;
    void *data;
    double value;
    int rank;
    int64_t shape[TL_MAX_RANK];
} Described;

static TlModule *module;
static TlKernel *kernel;
static TlArgument arguments[TL_MAX_PARAMETERS];
static int argument_count;

static TlArgument argument_of(const Described *it) {
    if (it->type) return tl_tensor(it->data, tl_type_named(it->type), it->rank, it->shape, NULL);
    return it->value == (double)(int64_t)it->value ? tl_integer((int64_t)it->value) : tl_real(it->value);
}

// Both functions return an error's message, or NULL.
const char *prepare(const char *path, const char *const *defines, int define_count, const char *name,
                    const Described *described, int count) {
    tl_free(module);
    module = NULL;
    argument_count = count;
    for (int i = 0; i < count; i++) arguments[i] = argument_of(&described[i]);
    TlError *error = tl_compile(&(TlSource){.path = path, .defines = defines, .define_count = define_count}, &module);
    if (!error) error = tl_find_kernel(module, name, &kernel);
    return error ? error->message : NULL;
}

const char *launch(int times) {
    TlError *error = NULL;
    for (int i = 0; i < times && !error; i++) error = tl_launch(kernel, arguments, argument_count, NULL);
    return error ? error->message : NULL;
}
