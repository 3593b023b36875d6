// Gives a loop with stages and no shared tile one for each tile that it loads from an input, for the pipeline pass to
// make a ring. Loads that give such a load its indices run ahead with it, and so get none.
#include "ir/passes/rewrite.h"

enum { LEAST_STAGED_TILE = 256 };

// The one statement that reads a nameless tile, if that is a product.
static Stmt *only_product_of(Build *build, const Block *body, const Tensor *tile) {
    Block inside = statements_within(build, body);
    Stmt *product = NULL;
    FOR_EACH (stmt, inside) {
        Uses uses = uses_of(build, *stmt);
        FOR_EACH (use, uses) {
            if (use->tensor != tile || !use->reads) continue;
            if (product || tile->name || (*stmt)->kind != STMT_MMA || !use->view) return NULL;
            product = *stmt;
        }
    }
    return product;
}

static bool is_large_load(const Stmt *stmt) {
    return stmt->kind == STMT_COPY && stmt->source->tensor->space == SPACE_GLOBAL &&
           stmt->source->tensor->role == ROLE_IN && in_registers(stmt->target) && !stmt->copy_atom &&
           !stmt->copy_layout && view_size(stmt->source) >= LEAST_STAGED_TILE;
}

static bool *choose_loads(Build *build, const Block *body) {
    bool *is_staged = NEW_ARRAY(build->ctx, bool, body->count);
    bool *is_index = NEW_ARRAY(build->ctx, bool, build->kernel->tensors.count);
    ExprList index_variables = {0};
    for (int i = body->count - 1; i >= 0; i--) {
        const Stmt *stmt = body->items[i];
        Uses uses = uses_of(build, stmt);
        bool gives_index = false;
        FOR_EACH (use, uses) gives_index |= use->writes && is_index[use->tensor->id];
        FOR_EACH (var, index_variables) gives_index |= *var == stmt->var;
        is_staged[i] = !gives_index && is_large_load(stmt);
        if (!gives_index && !is_staged[i]) continue;
        FOR_EACH (use, uses) is_index[use->tensor->id] |= use->reads;
        add_variables_of(build, &index_variables, stmt);
    }
    return is_staged;
}

static void stage_loads(Rewriter *r, Stmt *loop) {
    keep(r, loop);
    if (loop->kind != STMT_FOR || loop->stages <= 1) return;
    FOR_EACH (stmt, loop->body)
        if ((*stmt)->kind == STMT_DECLARE && (*stmt)->tile->space == SPACE_SHARED) return;
    Block body = loop->body;
    const bool *is_staged = choose_loads(r->build, &body);
    loop->body = (Block){0};
    for (int i = 0; i < body.count; i++) {
        Stmt *load = body.items[i];
        Rewriter inner = {r->build, &loop->body, load, "the loop's stages", NULL};
        if (!is_staged[i]) {
            keep(&inner, load);
            continue;
        }
        Tensor *ring = add_stmt(&inner, STMT_DECLARE)->tile =
            new_tile(&inner, SPACE_SHARED, load->source->type, SHAPE(load->source), NULL);
        load->source = add_copy(&inner, load->source, whole(r, ring))->target;
        load->chosen->purpose = inner.purpose;
        Stmt *product = only_product_of(r->build, &body, load->target->tensor);
        View **operand = !product                                          ? NULL
                         : product->source->tensor == load->target->tensor ? &product->source
                                                                           : &product->second;
        if (operand && view_is_whole(*operand))
            *operand = load->source;
        else
            keep(&inner, load);
    }
}

void add_rings(Build *build) {
    rewrite_kernel(build, stage_loads, NULL);
}
