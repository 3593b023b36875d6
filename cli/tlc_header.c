// `tlc --header`: a C and C++ header that holds the PTX, and for each kernel a struct of its arguments and a function
// that launches it. The function leaves shapes, strides and every check to libtl.
#include <ctype.h>
#include <string.h>

#include "cli/tlc_output.h"
#include "runtime/element.h"
#include "runtime/module.h"

// The keywords of C and C++, and the macros of the standard headers that someone might name a tensor.
static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " compl complex concept const_cast consteval constexpr constinit continue co_await co_return co_yield decltype"
    " default delete do double dynamic_cast enum errno explicit export extern false float friend goto I inline int"
    " int64_t linux long mutable namespace new noexcept not not_eq NULL nullptr operator or or_eq private protected"
    " public register reinterpret_cast requires restrict short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename typeof union unix unsigned using"
    " virtual void volatile wchar_t while xor xor_eq ";

// "A.stride0" becomes A_stride0, and "new" new_.
static void print_field(FILE *file, const char *before, const char *name, const char *after) {
    fputs(before, file);
    for (const char *at = name; *at; at++) fputc(isalnum((unsigned char)*at) ? *at : '_', file);
    char word[32];
    if (snprintf(word, sizeof word, " %s ", name) < (int)sizeof word && strstr(reserved, word)) fputc('_', file);
    fputs(after, file);
}

static const char *c_type(const TlParameter *parameter) {
    static const char *const types[TL_BOOL + 1] = {
        [TL_F64] = "double",   [TL_F32] = "float",    [TL_TF32] = "float", [TL_S64] = "int64_t",
        [TL_S32] = "int32_t",  [TL_S16] = "int16_t",  [TL_S8] = "int8_t",  [TL_U64] = "uint64_t",
        [TL_U32] = "uint32_t", [TL_U16] = "uint16_t", [TL_U8] = "uint8_t", [TL_BOOL] = "bool",
    };
    if (types[parameter->type]) return types[parameter->type];
    if (parameter->rank != TL_SCALAR_RANK) return "void";
    return element_is_float(parameter->type) ? "float" : "int";
}

typedef enum Use { UNUSED, AS_STRIDE, AS_EXTENT, AS_PARAMETER } Use;

static void note_use(Use *uses, const Formula *item, Use use) {
    if (item->kind == FORMULA_SYMBOL && uses[item->value] < use) uses[item->value] = use;
}

// Finds the names that the tensors' shapes and strides would give.
static void find_uses(const KernelHeader *kernel, Use *uses) {
    uses[SM_COUNT_SYMBOL] = AS_PARAMETER;
    for (const Operand *operand = kernel->operands; operand != kernel->operands + kernel->parameter_count; operand++) {
        if (operand->symbol != NO_SYMBOL) uses[operand->symbol] = AS_PARAMETER;
        for (int mode = 0; mode < operand->parameter.rank; mode++) {
            note_use(uses, operand->shape[mode], AS_EXTENT);
            note_use(uses, operand->strides[mode], AS_STRIDE);
        }
    }
}

static void print_struct(FILE *file, const KernelHeader *kernel, const Use *uses) {
    fprintf(file, "\ntypedef struct %s_arguments {\n", kernel->name);
    for (const TlParameter *it = kernel->parameters; it != kernel->parameters + kernel->parameter_count; it++) {
        bool is_tensor = it->rank != TL_SCALAR_RANK;
        fprintf(file, "    %s%s", it->role == TL_IN ? "const " : "", c_type(it));
        print_field(file, is_tensor ? " *" : " ", it->name, ";");
        if (is_tensor) fprintf(file, " // %s[%s]", tl_type_name(it->type), it->shape);
        fputc('\n', file);
    }
    for (Use use = AS_EXTENT; use != UNUSED; use--)
        for (int symbol = 0; symbol < kernel->symbol_count; symbol++)
            if (uses[symbol] == use)
                print_field(file, "    int64_t ", kernel->symbols[symbol],
                            use == AS_STRIDE ? "; // in elements; 0 means dense\n" : ";\n");
    fprintf(file, "} %s_arguments;\n", kernel->name);
}

static void print_launcher(FILE *file, const KernelHeader *kernel, const Use *uses, const char *owner, int index) {
    int count = kernel->parameter_count;
    fprintf(file,
            "\nstatic inline TlError *%s_launch(const %s_arguments *arguments, const TlLaunch *launch) {\n"
            "    TlModule *module;\n"
            "    TlError *error = %s_module(&module);\n"
            "    if (error) return error;\n"
            "    TlKernel *kernel = tl_kernel_at(module, %d);\n"
            "    TlArgument values[%d];\n"
            "    TlExtent extents[%d];\n"
            "    int named = 0;\n",
            kernel->name, kernel->name, owner, index, count ? count : 1, kernel->symbol_count);
    for (int symbol = 0; symbol < kernel->symbol_count; symbol++) {
        if (uses[symbol] != AS_EXTENT && uses[symbol] != AS_STRIDE) continue;
        const char *name = kernel->symbols[symbol];
        fputs("    ", file);
        if (uses[symbol] == AS_STRIDE) print_field(file, "if (arguments->", name, ") ");
        fprintf(file, "extents[named].name = \"%s\", ", name);
        print_field(file, "extents[named++].value = arguments->", name, ";\n");
    }
    for (int i = 0; i < count; i++) {
        const TlParameter *it = &kernel->parameters[i];
        fprintf(file, "    values[%d]", i);
        if (it->rank != TL_SCALAR_RANK)
            fputs(".type = TL_NO_TYPE;\n", file);
        else
            print_field(file,
                        element_is_float(it->type) ? " = tl_real(arguments->" : " = tl_integer((int64_t)arguments->",
                        it->name, ");\n");
        if (it->rank == TL_SCALAR_RANK && it->type == TL_U64) fprintf(file, "    values[%d].type = TL_U64;\n", i);
    }
    fprintf(file, "    error = tl_infer(kernel, values, %d, extents, named);\n", count);
    for (int i = 0; i < count; i++) {
        if (kernel->parameters[i].rank == TL_SCALAR_RANK) continue;
        fprintf(file, "    values[%d]", i);
        print_field(file, ".data = (void *)arguments->", kernel->parameters[i].name, ";\n");
    }
    fprintf(file, "    return error ? error : tl_launch(kernel, values, %d, launch);\n}\n", count);
}

static void print_string(FILE *file, const char *text) {
    fputs("\n    \"", file);
    for (; *text; text++) {
        if (*text == '\n')
            fputs(text[1] ? "\\n\"\n    \"" : "\\n", file);
        else if (*text < ' ' || *text > '~')
            fprintf(file, "\\%03o", (unsigned char)*text);
        else
            fprintf(file, "%s%c", strchr("\"\\?", *text) ? "\\" : "", *text); // `?` could start a trigraph
    }
    fputc('"', file);
}

void print_c_header(FILE *file, const TlModule *module) {
    const Header *header = &module->header;
    const char *owner = header->named_count ? header->kernels[0].name : "empty";
    fprintf(file,
            "// Written by tlc " TL_VERSION ". Link with -ltl.\n"
            "#pragma once\n\n"
            "#include <tl.h>\n\n"
            "static const char %s_ptx[] =",
            owner);
    print_string(file, module->ptx);
    fprintf(file,
            ";\n\n"
            "// Loads the PTX on the first call from each file that includes this one, and keeps it.\n"
            "static inline TlError *%s_module(TlModule **module) {\n"
            "    static TlModule *kept;\n"
            "    if ((*module = __atomic_load_n(&kept, __ATOMIC_ACQUIRE))) return NULL;\n"
            "    TlModule *loaded;\n"
            "    TlError *error = tl_load(%s_ptx, &loaded);\n"
            "    if (__atomic_compare_exchange_n(&kept, module, loaded, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))\n"
            "        *module = loaded;\n"
            "    else\n"
            "        tl_free(loaded);\n"
            "    return error;\n"
            "}\n",
            owner, owner);
    for (int i = 0; i < header->named_count; i++) {
        Use uses[MAX_SYMBOLS] = {UNUSED};
        find_uses(&header->kernels[i], uses);
        print_struct(file, &header->kernels[i], uses);
        print_launcher(file, &header->kernels[i], uses, owner, i);
    }
}
