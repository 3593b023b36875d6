// The tile IR as text. A tensor is name#id, a coordinate c0, c1..., and a variable v0, v1...
#include "ir/dump_tile.h"

static const char *const space_names[] = {
    [SPACE_GLOBAL] = "global", [SPACE_SHARED] = "shared", [SPACE_REGISTER] = "reg"};
static const char *const role_names[] = {
    [ROLE_IN] = "in", [ROLE_OUT] = "out", [ROLE_INOUT] = "inout", [ROLE_SCRATCH] = "scratch", [ROLE_ZEROED] = "zeroed"};
static const char *const stmt_names[] = {
    [STMT_DECLARE] = "declare", [STMT_MAP] = "map",       [STMT_COPY] = "copy",   [STMT_ATOMIC] = "atomic",
    [STMT_MMA] = "mma",         [STMT_REDUCE] = "reduce", [STMT_SCAN] = "scan",   [STMT_EXTRACT] = "extract",
    [STMT_ARRIVE] = "arrive",   [STMT_PRINT] = "print",   [STMT_IF] = "if",       [STMT_FOR] = "for",
    [STMT_ROLE] = "role",       [STMT_PUT] = "put",       [STMT_TAKE] = "take",   [STMT_SKIP] = "skip",
    [STMT_SYNC] = "sync",       [STMT_CLAIM] = "claim",   [STMT_YIELD] = "yield", [STMT_AHEAD] = "ahead",
};

static void put_expr(Text *text, const char *before, Expr *expr) {
    if (!expr) return;
    text_put(text, before);
    expr_print(text, expr);
}

static void put_exprs(Text *text, const char *before, int count, Expr *const *exprs, const char *after) {
    text_put(text, before);
    for (int i = 0; i < count; i++) put_expr(text, i ? ", " : "", exprs[i]);
    text_put(text, after);
}

static void put_name(Text *text, const Tensor *tensor) {
    text_printf(text, " %s#%d", tensor->name ? tensor->name : "", tensor->id);
}

static void put_tensor(Text *text, const Tensor *tensor) {
    text_put(text, tensor->space == SPACE_GLOBAL ? role_names[tensor->role] : space_names[tensor->space]);
    put_name(text, tensor);
    text_printf(text, ": %s", type_name(tensor->type));
    put_exprs(text, "[", tensor->rank, tensor->extents, "]");
    if (tensor->space == SPACE_GLOBAL) put_exprs(text, " strides(", tensor->rank, tensor->strides, ")");
    if (tensor->layout)
        text_printf(text, " @ %s%s", layout_text(text->ctx, tensor->layout), tensor->pinned ? " pinned" : "");
    if (tensor->stages) text_printf(text, " stages(%d)", tensor->stages);
}

static void put_view(Text *text, const char *before, const View *view) {
    if (!view) return;
    text_put(text, before);
    put_name(text, view->tensor);
    if (view_is_whole(view)) return;
    put_exprs(text, "[", view->tensor->rank, view->index, "]");
    text_printf(text, " as %s", type_name(view->type));
    put_exprs(text, "[", view->rank, view->extents, "]");
    if (!expr_is(view->bit, 0)) put_expr(text, " bit ", view->bit);
    if (expr_is(view->mask, 1)) return;
    put_expr(text, " if ", view->mask);
    put_expr(text, " else ", view->fill);
}

static void put_pins(Text *text, const Stmt *stmt) {
    if (stmt->copy_atom) text_printf(text, " with %s", stmt->copy_atom->name);
    if (stmt->copy_layout) text_printf(text, " @ %s", layout_text(text->ctx, stmt->copy_layout));
    if (stmt->mma) text_printf(text, " with %s", tiled_mma_text(text->ctx, stmt->mma));
    if (stmt->mma_atom) text_printf(text, " with %s", stmt->mma_atom->name);
}

static void put_head(Text *text, const Stmt *stmt) {
    StmtKind kind = stmt->kind;
    text_put(text, stmt_names[kind]);
    if (kind == STMT_ATOMIC || kind == STMT_REDUCE || kind == STMT_SCAN)
        text_printf(text, " %s", expr_op_table[stmt->op].spelling);
    if (kind == STMT_REDUCE || kind == STMT_SCAN) text_printf(text, " mode(%d)", stmt->mode);
    if (kind == STMT_ROLE)
        text_printf(text, " %s warps(%d..%d) regs(%d)", stmt->name, stmt->first_warp, stmt->first_warp + stmt->warps,
                    stmt->registers);
    if (stmt->pipe) text_printf(text, " %s", stmt->pipe->name);
    put_expr(text, " ", stmt->var);
    if (stmt->tile) put_name(text, stmt->tile);
    put_view(text, stmt->tile ? " from" : "", stmt->source);
    put_view(text, " and", stmt->second);
    put_view(text, " to", stmt->target);
    put_expr(text, kind == STMT_MAP ? " = " : " ", stmt->value);
    put_expr(text, " in ", stmt->begin);
    put_expr(text, "..", stmt->end);
    put_expr(text, " step ", stmt->step);
    if (stmt->stages) text_printf(text, " stages(%d)", stmt->stages);
    FOR_EACH (item, stmt->items) {
        if (item->text) text_printf(text, " \"%s\"", item->text);
        if (item->tile) put_name(text, item->tile);
        put_expr(text, " ", item->scalar);
    }
    put_pins(text, stmt);
}

static void put_block(Text *text, Block block, int depth) {
    FOR_EACH (item, block) {
        const Stmt *stmt = *item;
        text_printf(text, "%*s", 4 * depth, "");
        if (stmt->kind == STMT_DECLARE)
            put_tensor(text, stmt->tile);
        else
            put_head(text, stmt);
        text_put(text, "\n");
        put_block(text, stmt->body, depth + 1);
        if (stmt->otherwise.count) text_printf(text, "%*selse\n", 4 * depth, "");
        put_block(text, stmt->otherwise, depth + 1);
    }
}

void dump_kernel(Text *text, const Kernel *kernel) {
    text_printf(text, "kernel %s", kernel->name);
    put_exprs(text, " grid(", 3, kernel->grid, ")");
    text_printf(text, " cluster(%d, %d, %d) threads(%d)\n", kernel->cluster[0], kernel->cluster[1], kernel->cluster[2],
                kernel->threads);
    FOR_EACH (parameter, kernel->parameters) {
        text_put(text, "    ");
        if (parameter->tensor)
            put_tensor(text, parameter->tensor);
        else
            text_printf(text, "scalar %s: %s", parameter->scalar->name, type_name(parameter->scalar->type));
        text_put(text, "\n");
    }
    FOR_EACH (requirement, kernel->requirements) {
        put_expr(text, "    require ", requirement->condition);
        text_printf(text, " \"%s\"\n", requirement->message);
    }
    FOR_EACH (pipe, kernel->pipes) {
        text_printf(text, "    pipe %s[%d]\n", (*pipe)->name, (*pipe)->stages);
        FOR_EACH (field, (*pipe)->fields) {
            text_put(text, "        ");
            put_tensor(text, *field);
            text_put(text, "\n");
        }
    }
    put_block(text, kernel->body, 1);
}
