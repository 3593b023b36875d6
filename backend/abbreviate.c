// Counts the uses of each part of a formula, and then rebuilds it from the leaves up.
#include "backend/abbreviate.h"

#include "backend/loadable.h"

typedef struct Part {
    int uses;
    Expr *abbreviated;
} Part;

typedef struct Abbreviator {
    Text *header;
    Map *names;
    Part *parts; // by id
} Abbreviator;

static void count_uses(Part *parts, Expr *a) {
    if (parts[a->id].uses++) return;
    for (int i = 0; i < a->operand_count; i++) count_uses(parts, a->operands[i]);
}

static Expr *name_for(const Abbreviator *abbreviator, Expr *a) {
    Context *ctx = abbreviator->header->ctx;
    Text text = {.ctx = ctx};
    print_loadable_formula(&text, a);
    struct Expr *name = map_get(abbreviator->names, text.data);
    if (name) return name;
    name = NEW(ctx, struct Expr);
    *name = (struct Expr){EXPR_SYMBOL, a->type, .name = format(ctx, "$%d", abbreviator->names->count)};
    map_put(ctx, abbreviator->names, text.data, name);
    text_printf(abbreviator->header, "//   let %s %s\n", name->name, text.data);
    return name;
}

static Expr *rebuild(const Abbreviator *abbreviator, Expr *a) {
    Context *ctx = abbreviator->header->ctx;
    Part *part = &abbreviator->parts[a->id];
    if (!a->operand_count) return a;
    if (part->abbreviated) return part->abbreviated;
    struct Expr *copy = NEW(ctx, struct Expr);
    *copy = *a;
    copy->operands = NEW_ARRAY(ctx, Expr *, a->operand_count);
    for (int i = 0; i < a->operand_count; i++) copy->operands[i] = rebuild(abbreviator, a->operands[i]);
    part->abbreviated = part->uses > 1 ? name_for(abbreviator, copy) : copy;
    return part->abbreviated;
}

Expr *abbreviate(Text *header, Map *names, Expr *formula) {
    Part *parts = NEW_ARRAY(header->ctx, Part, formula->id + 1); // an expression is younger than its operands
    count_uses(parts, formula);
    return rebuild(&(Abbreviator){header, names, parts}, formula);
}
