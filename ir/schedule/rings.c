// A loop with stages needs shared tiles to load ahead into. If the source declares none, this gives it one for each
// large tile that it loads from an input, and the `pipeline` pass then makes those rings:
//
//     copy(a[k], registers);    becomes    declare ring;  copy(a[k], ring);  copy(ring, registers);
//
// A load that gives such a load its indices runs ahead with it, and so gets no ring of its own.
//
// A loop that leaves its stages open gets such tiles only with `place`, for the loads from which the operands of its
// products are computed.
#include "ir/schedule/rewrites.h"
#include "ir/tile/slice.h"

enum { LEAST_STAGED_TILE = 256 }; // in elements

// The one statement that reads a nameless tile, if that is a product.
static Stmt *only_product_of(Build *build, const Block *body, const Tensor *tile) {
    if (tile->name) return NULL;
    Block inside = statements_within(build->x, body);
    Stmt *product = NULL;
    FOR_EACH (stmt, inside) {
        Uses uses = uses_of(build->x, *stmt);
        FOR_EACH (use, uses) {
            if (use->tensor != tile || !use->reads) continue;
            bool is_input_of_product = (*stmt)->kind == STMT_MMA && use->view;
            if (product || !is_input_of_product) return NULL;
            product = *stmt;
        }
    }
    return product;
}

static bool is_large_load(const Stmt *stmt) {
    if (stmt->kind != STMT_COPY || stmt->copy.pinned_atom || stmt->copy.pinned_layout) return false;
    const Tensor *source = stmt->copy.source->tensor;
    return source->space == SPACE_GLOBAL && source->role == ROLE_IN && in_registers(stmt->copy.target) &&
           view_size(stmt->copy.source) >= LEAST_STAGED_TILE;
}

// What the products of an innermost loop are computed from.
static Slice *inputs_of_products(Build *build, Stmt *loop) {
    Slice *inputs = slice_new(build->kernel, loop);
    Block inside = statements_within(build->x, &loop->body);
    FOR_EACH (stmt, inside)
        if ((*stmt)->kind == STMT_FOR) return inputs;
    FOR_EACH (stmt, inside)
        if ((*stmt)->kind == STMT_MMA) slice_add_inputs(inputs, *stmt);
    return inputs;
}

// The last load is taken first, so that each is known to give a later one its indices before it is considered.
static bool *choose_loads(Build *build, Stmt *loop) {
    link_body(build->kernel, loop);
    bool *is_staged = NEW_ARRAY(build->ctx, bool, loop->body.count);
    Slice *indices = slice_new(build->kernel, loop);
    const Slice *wanted = has_stages(loop) ? NULL : inputs_of_products(build, loop);
    for (int i = loop->body.count - 1; i >= 0; i--) {
        const Stmt *stmt = loop->body.items[i];
        is_staged[i] = is_large_load(stmt) && !slice_has(indices, stmt) && (!wanted || slice_has(wanted, stmt));
        if (is_staged[i]) slice_add_inputs(indices, stmt);
    }
    return is_staged;
}

// Emits a copy into a new shared tile, which `load` then reads. A product can read that tile without the load.
static void stage_load(Rewriter *r, const Block *body, Stmt *load) {
    Copy *copy = &load->copy;
    Tensor *ring = new_tile(r, SPACE_SHARED, copy->source->type, SHAPE(copy->source), NULL);
    add_declaration(r, ring);
    const View *staged = whole(r, ring);
    add_copy(r, copy->source, staged);
    copy->source = staged;
    load->purpose = r->purpose;
    Stmt *product = only_product_of(r->build, body, copy->target->tensor);
    for (int i = 0; product && i < product->mma.input_count; i++) {
        const View **input = &product->mma.inputs[i];
        if ((*input)->tensor != copy->target->tensor || !view_is_whole(*input)) continue;
        *input = copy->source;
        return;
    }
    keep(r, load);
}

static void stage_loads(Rewriter *r, Stmt *loop) {
    keep(r, loop);
    bool is_open = loop->kind == STMT_FOR && !loop->header.stages && r->build->schedule.knobs[KNOB_PLACE];
    if (!has_stages(loop) && !is_open) return;
    FOR_EACH (stmt, loop->body)
        if ((*stmt)->kind == STMT_DECLARE && (*stmt)->declared->space == SPACE_SHARED && (*stmt)->declared->name)
            return;
    const bool *is_staged = choose_loads(r->build, loop);
    Block body = loop->body;
    loop->body = (Block){0};
    Rewriter inner = emitting_into(r, &loop->body);
    inner.purpose = "the loop's stages";
    for (int i = 0; i < body.count; i++) {
        inner.origin = body.items[i];
        if (is_staged[i])
            stage_load(&inner, &body, body.items[i]);
        else
            keep(&inner, body.items[i]);
    }
}

void add_rings(Build *build) {
    rewrite_kernel(build, stage_loads, NULL);
}
