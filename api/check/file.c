// Turns a loaded program's top-level names into what they mean in a check.
#include "api/check/file.h"

#include <math.h>

#include "api/program.h"
#include "lang/text.h"

static Meaning *kept(Formulas *formulas, Meaning meaning) {
    Meaning *copy = NEW(formulas->ctx, Meaning);
    *copy = meaning;
    return copy;
}

static void define(Formulas *formulas, const char *name, Meaning meaning) {
    map_put(formulas->ctx, &formulas->builtin_names, name, kept(formulas, meaning));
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
    case VALUE_FUNCTION: return (Meaning){.function = value.function->decl, .folded = value.function};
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

void check_file_load(Formulas *formulas, const TlSource *source) {
    formulas->program = NEW(formulas->ctx, Program);
    *formulas->program = program_empty(formulas->ctx);
    program_open(formulas->program, source);
    define_builtins(formulas);
}

const Meaning *check_file_find(Formulas *formulas, const Meaning *within, const char *name) {
    const Value *value = program_lookup(formulas->program, within ? within->folded : NULL, name);
    return value ? kept(formulas, meaning_of(formulas, *value)) : map_get(&formulas->builtin_names, name);
}

void check_file_suggest(const Formulas *formulas, const Meaning *within, Suggestion *suggestion) {
    program_suggest(formulas->program, within ? within->folded : NULL, suggestion);
    suggest_consider_keys(suggestion, &formulas->builtin_names);
}
