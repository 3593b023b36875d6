// Turns a loaded program's top-level names into what they mean in a check.
#include "api/check/file.h"

#include <math.h>

#include "api/program.h"
#include "lang/text.h"
#include "parser/parser.h"

static void define(Formulas *formulas, const char *name, Meaning meaning) {
    Meaning *kept = NEW(formulas->ctx, Meaning);
    *kept = meaning;
    map_put(formulas->ctx, &formulas->file_names, name, kept);
}

static Meaning meaning_of(Formulas *formulas, Value value) {
    Span nowhere = {0};
    switch (value.kind) {
    case VALUE_INTEGER: return (Meaning){.value = formula_integer(formulas, value.integer, nowhere)};
    case VALUE_FLOAT: return (Meaning){.value = formula_literal(formulas, value.real, nowhere)};
    case VALUE_BOOL:
        return (Meaning){.value = formula_constant(formulas, TYPE_BOOL, (Number){.integer = value.truth}, nowhere)};
    case VALUE_TYPE: {
        Type *type = NEW(formulas->ctx, Type);
        *type = value.type;
        return (Meaning){.type = type};
    }
    default: return (Meaning){.unusable = format(formulas->ctx, "is %s, which a check cannot use", value_noun(value))};
    }
}

static void define_builtins(Formulas *formulas) {
    for (Type type = 0; type < TYPE_COUNT; type++)
        define(formulas, type_name(type), meaning_of(formulas, (Value){VALUE_TYPE, .type = type}));
    define(formulas, "true", meaning_of(formulas, value_bool(true)));
    define(formulas, "false", meaning_of(formulas, value_bool(false)));
    define(formulas, "inf", meaning_of(formulas, value_float(INFINITY)));
    define(formulas, "nan", meaning_of(formulas, value_float(NAN)));
    Node *undefined = formula_constant(formulas, TYPE_S64, (Number){.error = INFINITY}, (Span){0});
    define(formulas, "undefined", (Meaning){.value = undefined});
}

static void define_top_level(Formulas *formulas, Program *program, const SyntaxTree *tree, Map *constant_names) {
    FOR_EACH (it, tree->declarations) {
        Decl *declaration = *it;
        if (declaration->kind == DECL_FN)
            define(formulas, declaration->fn.name.text, (Meaning){.function = declaration});
        const char *name = declaration->kind == DECL_CONST ? declaration->constant.name.text : NULL;
        const Value *value = name ? program_constant(program, name) : NULL;
        if (!value) continue;
        define(formulas, name, meaning_of(formulas, *value));
        map_put(formulas->ctx, constant_names, name, declaration);
    }
}

CheckList check_file_load(Formulas *formulas, const TlSource *source, Map *constant_names) {
    Context *ctx = formulas->ctx;
    Program program = program_empty(ctx);
    program_open(&program, source);
    define_builtins(formulas);
    FOR_EACH (import, program.imports) define_top_level(formulas, &program, parse_file(ctx, *import), constant_names);
    define_top_level(formulas, &program, program.tree, constant_names);
    return (CheckList){program.checks.items, program.checks.count, program.checks.capacity};
}
