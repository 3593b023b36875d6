// Turns tlrun's NAME=VALUE words into a kernel's arguments, and saves its results.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/replace.h"
#include "api/sample.h"
#include "cli/npy.h"
#include "cli/tlrun.h"
#include "runtime/bind.h"
#include "runtime/element.h"
#include "runtime/error.h"
#include "runtime/file.h"
#include "runtime/module.h"

typedef struct Reading {
    RunArguments *arguments;
    const TlKernel *kernel;
    TlArgument arrays[TL_MAX_PARAMETERS]; // as their files have them
    char *files[TL_MAX_PARAMETERS];
    TlExtent extents[2 * MAX_SYMBOLS];
    int extent_count;
} Reading;

static bool is_tensor(const TlParameter *parameter) {
    return parameter->rank != TL_SCALAR_RANK;
}

static bool is_output(const TlParameter *parameter) {
    return parameter->role == TL_OUT || parameter->role == TL_INOUT;
}

static TlError *read_number(const char *name, const char *text, TlType type, TlArgument *number) {
    char *end;
    errno = 0;
    if (type == TL_BOOL && (!strcmp(text, "true") || !strcmp(text, "false"))) text = *text == 't' ? "1" : "0";
    if (element_is_float(type))
        *number = tl_real(strtod(text, &end));
    else if (strchr(text, '-'))
        *number = tl_integer(strtoll(text, &end, 10));
    else
        *number = (TlArgument){TL_U64, TL_SCALAR_RANK,
                               .integer = (int64_t)strtoull(text, &end, strstr(text, "0x") ? 16 : 10)};
    if (end != text && !*end && (element_is_float(type) || !errno)) return NULL;
    return error_new(TL_ERROR_ARGUMENT, "%s must be %s (%s), not '%s'", name,
                     element_is_float(type) ? "a number" : "an integer", tl_type_name(type), text);
}

static TlError *read_array(Reading *reading, int index, const char *path) {
    const TlParameter *parameter = &reading->arguments->parameters[index];
    TlArgument *array = &reading->arrays[index], *value = &reading->arguments->values[index];
    size_t size;
    TlError *cause = file_read(path, SIZE_MAX, &reading->files[index], &size);
    if (!cause) cause = npy_parse(reading->files[index], size, path, array);
    if (cause) {
        TlError *error = error_new(cause->kind, "%s: %s", parameter->name, cause->message);
        tl_error_free(cause);
        return error;
    }
    *value = *array;
    if (element_is_float(array->type) && element_is_float(parameter->type)) value->type = parameter->type;
    return NULL;
}

static TlError *assign_parameter(Reading *reading, int index, const char *text) {
    RunArguments *arguments = reading->arguments;
    const TlParameter *parameter = &arguments->parameters[index];
    if (!is_tensor(parameter)) return read_number(parameter->name, text, parameter->type, &arguments->values[index]);
    for (int other = 0; other < arguments->count && is_output(parameter); other++)
        if (arguments->paths[other] && is_output(&arguments->parameters[other]) &&
            !strcmp(arguments->paths[other], text))
            return error_new(TL_ERROR_ARGUMENT, "%s and %s would both be written to %s",
                             arguments->parameters[other].name, parameter->name, text);
    arguments->paths[index] = text;
    return parameter->role == TL_OUT ? NULL : read_array(reading, index, text);
}

static TlError *unknown_name(const Reading *reading, const char *name) {
    char names[512] = "";
    size_t length = 0;
    for (int i = 0; i < reading->arguments->count && length < sizeof names; i++)
        length +=
            (size_t)snprintf(names + length, sizeof names - length, " %s", reading->arguments->parameters[i].name);
    return error_new(TL_ERROR_ARGUMENT, "%s has no parameter or extent named %s; its parameters are:%s",
                     tl_kernel_name(reading->kernel), name, names);
}

// Splits `assignments[index]` at its '='.
static TlError *assign(Reading *reading, char **assignments, int index) {
    char *name = assignments[index], *text = strchr(name, '=');
    *text++ = 0;
    for (int earlier = 0; earlier < index; earlier++)
        if (!strcmp(assignments[earlier], name)) return error_new(TL_ERROR_ARGUMENT, "%s is given twice", name);
    for (int i = 0; i < reading->arguments->count; i++)
        if (!strcmp(reading->arguments->parameters[i].name, name)) return assign_parameter(reading, i, text);
    if (header_symbol(reading->kernel->header, name) == NO_SYMBOL) return unknown_name(reading, name);
    TlArgument number;
    TRY(read_number(name, text, TL_S64, &number));
    reading->extents[reading->extent_count++] = (TlExtent){name, number.integer};
    return NULL;
}

static TlError *require_all(const Reading *reading) {
    const RunArguments *arguments = reading->arguments;
    for (int i = 0; i < arguments->count; i++) {
        const TlParameter *parameter = &arguments->parameters[i];
        if (arguments->paths[i] || arguments->values[i].type) continue;
        return error_new(TL_ERROR_ARGUMENT, "%s: %s is missing; pass %s=%s", tl_kernel_name(reading->kernel),
                         parameter->name, parameter->name, is_tensor(parameter) ? "FILE.npy" : "NUMBER");
    }
    return NULL;
}

static TlError *read_all(Reading *reading, const RunOptions *options, bool invent) {
    RunArguments *arguments = reading->arguments;
    for (int i = 0; i < options->assignment_count; i++) TRY(assign(reading, options->assignments, i));
    if (invent)
        choose_extents(reading->kernel, arguments->values, reading->extents, &reading->extent_count);
    else
        TRY(require_all(reading));
    TRY(bind_missing(reading->kernel->header, arguments->values, arguments->count, reading->extents,
                     reading->extent_count, true));
    for (int i = 0; i < arguments->count; i++) {
        TlArgument *value = &arguments->values[i];
        if (!is_tensor(&arguments->parameters[i])) {
            if (!value->type) *value = tl_integer(1);
            continue;
        }
        TRY(tensor_allocate(value));
        arguments->memory[i] = value->data;
        TlArgument storage = tl_packed(value);
        if (reading->files[i])
            tensor_convert(&storage, &reading->arrays[i]);
        else if (arguments->parameters[i].role != TL_OUT)
            tensor_randomize(value, (uint64_t)i + 1);
    }
    return NULL;
}

TlError *run_arguments_read(RunArguments *arguments, const TlKernel *kernel, const RunOptions *options, bool invent) {
    *arguments = (RunArguments){0};
    arguments->parameters = tl_parameters(kernel, &arguments->count);
    Reading reading = {.arguments = arguments, .kernel = kernel};
    TlError *error = read_all(&reading, options, invent);
    for (int i = 0; i < arguments->count; i++) free(reading.files[i]);
    return error;
}

bool run_arguments_name_an_output(const RunArguments *arguments) {
    for (int i = 0; i < arguments->count; i++)
        if (arguments->paths[i] && arguments->parameters[i].role == TL_OUT) return true;
    return false;
}

TlError *run_arguments_save(const RunArguments *arguments) {
    NewFile files[TL_MAX_PARAMETERS] = {0};
    int count = 0;
    bool formatted = true;
    for (int i = 0; i < arguments->count; i++) {
        if (!arguments->paths[i] || !is_output(&arguments->parameters[i])) continue;
        NewFile *file = &files[count++];
        file->path = arguments->paths[i];
        file->bytes = npy_format(&arguments->values[i], &file->size);
        formatted &= file->bytes != NULL;
    }
    TlError *error = formatted ? files_replace(files, count) : error_no_memory();
    while (count) free((void *)files[--count].bytes);
    return error;
}

void run_arguments_print(const RunArguments *arguments) {
    for (int i = 0; i < arguments->count; i++) {
        const TlArgument *value = &arguments->values[i];
        printf("%s%s", i ? ", " : "", arguments->parameters[i].name);
        if (value->rank == TL_SCALAR_RANK) {
            printf("=%.15g", element_decode(value->type, (uint64_t)value->integer));
            continue;
        }
        printf(": %s[", tl_type_name(value->type));
        for (int mode = 0; mode < value->rank; mode++) printf("%s%" PRId64, mode ? "," : "", value->shape[mode]);
        printf("]");
    }
}

void run_arguments_free(RunArguments *arguments) {
    for (int i = 0; i < arguments->count; i++) free(arguments->memory[i]);
}
