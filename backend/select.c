// Selects each expression once, and handles the leaves and the operations that every type has.
#include "backend/select.h"

#include "backend/version.h"

#include <string.h>

Selection *selection_of(Selector *s, Expr *e) {
    Selection **slot = &s->selections[e->id];
    if (!*slot) *slot = NEW(s->graph->ctx, Selection);
    Selection *selection = *slot;
    if (selection->epoch != s->epoch)
        *selection = (Selection){.narrow = e->op == EXPR_VAR ? selection->narrow : NULL, .epoch = s->epoch};
    return selection;
}

Node *select_variable(Selector *s, Expr *var) {
    Selection *selection = selection_of(s, var);
    if (!selection->narrow) {
        bool is_data = var->type != TYPE_S64 && var->type != TYPE_BOOL;
        unsigned origin = (var->uses & USES_THREAD ? FROM_THREAD : 0) | (is_data ? FROM_DATA : 0);
        selection->narrow = node_variable(s->graph, register_class(var), origin);
    }
    selection->nested |= s->depth > 0;
    return selection->narrow;
}

void select_note_write(Selector *s, Expr *var) {
    Selection *selection = selection_of(s, var);
    selection->narrow = node_rewritten(s->graph, select_variable(s, var));
    s->epoch += selection->nested;
}

static Node *select_symbol(Selector *s, Expr *e) {
    Graph *g = s->graph;
    const Argument *argument = arguments_use(g->ctx, s->arguments, e);
    Node *parameter = node_name(g, format(g->ctx, "[%s]", argument->parameter), 0);
    if (argument->kind == ARGUMENT_POINTER)
        return APPLY(g, "cvta.to.global.u64", APPLY_AS(g, REG_B64, "ld.param.b64", parameter));
    if (register_class(e) == REG_B64) return APPLY_AS(g, REG_B64, "ld.param.b64", parameter);
    return read_field(g, e->type, APPLY_AS(g, REG_B32, "ld.param.b32", parameter), 0);
}

Node *select_operand(Selector *s, Expr *e, char letter) {
    switch (letter) {
    case 'i': {
        Node *value = select_value(s, e);
        bool is_spelled_as_float = value->kind == NODE_FLOAT;
        bool has_immediate = value->class >= REG_B32 && is_spelled_as_float == (e->type <= TYPE_F32);
        return has_immediate ? value : node_in_register(s->graph, value);
    }
    case 'r': return node_in_register(s->graph, select_as(s, e, REG_B32));
    case 'l': return node_in_register(s->graph, select_as(s, e, REG_B64));
    case 's':
    case 'S':
    case 'g': return select_address(s, e, letter);
    default: return node_in_register(s->graph, select_value(s, e));
    }
}

// As %p1, %h1, %r1 and %rd1, or the declaration of a range of them.
static bool names_own_register(const char *at) {
    size_t letters = *at == '%' ? strspn(at + 1, "phrd") : 0;
    return letters && at[1 + letters] && strchr("0123456789<", at[1 + letters]);
}

// The user's text must not reach outside the braces that it is put in, nor hide one of its operands.
static void check_asm(Context *ctx, const char *text) {
    int depth = 0;
    for (const char *at = text; *at && depth >= 0; at++) {
        if ((*at < ' ' || *at > '~') && !strchr("\t\r\n", *at)) fail(ctx, "the text of an asm must be ASCII");
        if (*at == '"' || *at == '#' || (*at == '/' && (at[1] == '/' || at[1] == '*')))
            fail(ctx, "the text of an asm cannot hold comments, strings or '#'");
        if (names_own_register(at))
            fail(ctx, "an asm cannot name the compiler's registers; call yours `t`, not `%%r1`");
        depth += (*at == '{') - (*at == '}');
    }
    if (depth) fail(ctx, "the braces in the text of an asm do not match");
}

// Here an s64 has 64 bits whatever its range, since the user cannot know the range.
static Node *select_asm(Selector *s, Expr *e) {
    Context *ctx = s->graph->ctx;
    check_asm(ctx, e->name);
    graph_needs_version(s->graph, asm_ptx_version(s->target, e->name));
    VEC(Node *) operands = {0};
    for (const char *at = e->name; (at = strchr(at, '$'));) {
        Placeholder found = placeholder_at(at);
        at += found.length ? found.length : 1;
        if (!found.length || found.number <= 0) continue;
        if (found.number > e->operand_count) fail(ctx, "this asm has no operand $%d", found.number);
        Expr *operand = e->operands[found.number - 1];
        bool is_index = operand->type == TYPE_S64 && !found.letter;
        PUSH(ctx, operands, select_operand(s, operand, is_index ? 'l' : found.letter));
    }
    size_t length = strlen(e->name);
    while (length && strchr("; \t\r\n", e->name[length - 1])) length--;
    Text text = {.ctx = ctx};
    text_put(&text, "{ ");
    text_append(&text, e->name, length);
    text_put(&text, length && e->name[0] == '{' && e->name[length - 1] == '}' ? " }" : "; }");
    Node *result =
        node_make(s->graph, NODE_TEMPLATE, register_class_of_type(e->type), text.data, operands.count, operands.items);
    return result->class == REG_B32 ? read_field(s->graph, e->type, result, 0) : result;
}

// An integer may come back in another width than `class`.
static Node *select_anew(Selector *s, Expr *e, RegisterClass class) {
    Graph *g = s->graph;
    Expr *const *operands = e->operands;
    switch (e->op) {
    case EXPR_CONST:
        return type_is_float(e->type) ? float_constant(g, e->type, e->real) : node_integer(g, class, e->value);
    case EXPR_SYMBOL: return select_symbol(s, e);
    case EXPR_VAR:
        return APPLY_AS(g, REG_B32, "mov.u32", node_name(g, e->name, e->uses & USES_THREAD ? FROM_THREAD : 0));
    case EXPR_COORD:
    case EXPR_ELEMENT: fail(g->ctx, "internal error: a tile's %s was not lowered", expr_op_table[e->op].spelling);
    case EXPR_SUM: return select_sum(s, e, class);
    case EXPR_ASSUME: return select_as(s, operands[0], class);
    case EXPR_SELECT: {
        Node *condition = select_value(s, operands[0]), *chosen = select_as(s, operands[1], class);
        return node_choose(g, condition, chosen, select_as(s, operands[2], class));
    }
    case EXPR_CAST: return select_cast(s, e, class);
    case EXPR_BITCAST: return read_field(g, e->type, select_bits(s, operands[0]), 0);
    case EXPR_PACK: return select_pack(s, e);
    case EXPR_EXTRACT: return read_field(g, e->type, select_value(s, operands[0]), (int)e->value);
    case EXPR_ASM: return select_asm(s, e);
    default: return type_is_float(operands[0]->type) ? select_float(s, e) : select_integer(s, e, class);
    }
}

Node *select_as(Selector *s, Expr *e, RegisterClass class) {
    bool is_integer = type_is_integer(e->type), is_signed = type_is_signed(e->type);
    RegisterClass own = register_class(e);
    if (!is_integer) class = own;
    if (e->op == EXPR_VAR && !e->name) return node_resize(s->graph, class, select_variable(s, e), is_signed);
    Selection *selection = selection_of(s, e);
    Node **known = is_integer && class == REG_B64 ? &selection->wide : &selection->narrow;
    if (*known) return *known;
    s->depth++;
    Node *node = class > own ? select_as(s, e, own) : select_anew(s, e, class);
    s->depth--;
    return *known = node_resize(s->graph, class, node, is_signed);
}

Node *select_value(Selector *s, Expr *e) {
    return select_as(s, e, register_class(e));
}
