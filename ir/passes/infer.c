// Gives every register tile a layout. Layouts spread outward from pins and products along the statements that join
// tiles, first between tiles of one size and then into reductions and broadcasts. Where nothing reaches, the largest
// tile is spread evenly to suit the memory that it is copied from or to, and the spreading goes on from there.
#include "ir/passes/pass.h"
#include "ir/plan/address.h"
#include "ir/plan/spread.h"

#include <stdlib.h>

// `tile` wants the layout of `view`, a view of another register tile.
typedef struct Link {
    Tensor *tile;
    const View *view;
    bool is_one_way; // a broadcast says little of the tile that it fills
} Link;

typedef struct Node {
    VEC(Link) links;
    VEC(const View *) memories; // that it is copied from or to
    bool is_atomic_operand;     // at places that may be neighbours
    const Stmt *last_load;      // of a tensor in memory
    int scan_mode;              // plus one
} Node;

typedef struct Inference {
    Build *build;
    Node *nodes;
    Tensor *const *stand_ins; // by the position of a copy between memories
    Tensors settled;          // in order
    int followed[2];          // how many of them have passed their layout to tiles of their size, and to the others
} Inference;

static void link_tiles(Inference *in, Tensor *tile, const View *view, bool is_one_way) {
    if (view->tensor == tile) return;
    Link link = {tile, view, is_one_way};
    PUSH(in->build->ctx, in->nodes[tile->id].links, link);
    PUSH(in->build->ctx, in->nodes[view->tensor->id].links, link);
}

static void link_broadcast(Inference *in, Tensor *tile, Tensor *operand) {
    link_tiles(in, tile, view_broadcast(in->build->x, operand, SHAPE(tile)), tensor_size(operand) != tensor_size(tile));
}

static void link_elements(Inference *in, Tensor *tile, ExprList elements) {
    FOR_EACH (element, elements) link_broadcast(in, tile, (*element)->tensor);
}

static void link_memory(Inference *in, Tensor *tile, const View *memory) {
    PUSH(in->build->ctx, in->nodes[tile->id].memories, memory);
    link_elements(in, tile, view_leaves(in->build->x, memory, USES_ELEMENT));
}

// Tiles that are read from the same place want the same layout.
static void link_loads(Inference *in, const Stmt *load) {
    const Stmt **last = &in->nodes[load->copy.source->tensor->id].last_load;
    bool is_same =
        *last && (*last)->team == load->team && shapes_equal(SHAPE((*last)->copy.source), SHAPE(load->copy.source));
    for (int mode = 0; is_same && mode < load->copy.source->tensor->rank; mode++)
        is_same = (*last)->copy.source->index[mode] == load->copy.source->index[mode];
    if (is_same && !load->copy.target->tensor->layout && !(*last)->copy.target->tensor->layout)
        link_tiles(in, load->copy.target->tensor, (*last)->copy.target, false);
    *last = load;
}

static bool steps_by_one(Build *build, const View *view) {
    for (int mode = 0; mode < view->tensor->rank; mode++)
        if (view_mode_along(build, view, mode) >= 0) return true;
    return false;
}

static void link_copy(Inference *in, const Stmt *stmt) {
    const View *source = stmt->copy.source, *target = stmt->copy.target;
    if (in_registers(source) && in_registers(target)) {
        bool fills_tile = view_is_whole(target);
        link_tiles(in, (fills_tile ? target : source)->tensor, fills_tile ? source : target, false);
    } else if (in_registers(target)) {
        link_memory(in, target->tensor, source);
        link_loads(in, stmt);
    } else if (in_registers(source)) {
        link_memory(in, source->tensor, target);
    } else {
        link_memory(in, in->stand_ins[stmt->position], source);
        link_memory(in, in->stand_ins[stmt->position], target);
    }
}

static void link_atomic(Inference *in, const Atomic *atomic) {
    Tensor *operand = atomic->operand->tensor;
    if (atomic->old) link_broadcast(in, operand, atomic->old);
    link_memory(in, operand, atomic->target);
    in->nodes[operand->id].is_atomic_operand |= steps_by_one(in->build, atomic->target);
}

static void link_statement(Inference *in, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_MAP: link_elements(in, stmt->map.tile, leaves_of(in->build->x, stmt->map.value, USES_ELEMENT)); break;
    case STMT_COPY: link_copy(in, stmt); break;
    case STMT_ATOMIC: link_atomic(in, &stmt->atomic); break;
    case STMT_REDUCE:
    case STMT_SCAN: {
        Tensor *source = stmt->reduction.source->tensor;
        link_broadcast(in, source, stmt->reduction.result);
        if (stmt->kind == STMT_SCAN) in->nodes[source->id].scan_mode = stmt->reduction.mode + 1;
        break;
    }
    case STMT_MMA: // its tiles have their layouts already
    case STMT_EXTRACT:
    case STMT_ARRIVE:
    case STMT_PRINT:
    case STEERING_KINDS: break;
    }
}

static void settle(Inference *in, Tensor *tile, const Layout *layout) {
    tile->layout = layout;
    PUSH(in->build->ctx, in->settled, tile);
}

static void follow_links(Inference *in, Tensor *from, bool same_size) {
    FOR_EACH (link, in->nodes[from->id].links) {
        bool outward = link->tile == from;
        Tensor *to = outward ? link->view->tensor : link->tile;
        if (to->layout || (!outward && link->is_one_way) || same_size != (tensor_size(to) == tensor_size(from)))
            continue;
        const Layout *layout = (outward ? spread_to_tensor : spread_to_view)(share_of(in->build, from), link->view);
        if (layout) settle(in, to, layout);
    }
}

static void spread_out(Inference *in) {
    while (in->followed[1] < in->settled.count) {
        bool same_size = in->followed[0] < in->settled.count;
        follow_links(in, in->settled.items[in->followed[!same_size]++], same_size);
    }
}

// No vector crosses from a view into its padding.
static int64_t vector_width(const View *memory, int mode, int bits) {
    int64_t width = larger(bits / type_bits(memory->type), 1);
    Expr *length = memory->unpadded && mode >= 0 ? memory->unpadded->extents[mode] : NULL;
    return length && length != memory->extents[mode] && length->value % width ? 1 : width;
}

// In the general entry an operand may be unaligned, so neighbouring lanes take neighbouring elements.
static Vectorization grain_of(Build *build, const View *memory) {
    int bits = build->is_general && memory->tensor->space == SPACE_GLOBAL && memory->tensor->role < ROLE_SCRATCH &&
                       !memory->is_vectored
                   ? 8
                   : VECTOR_BITS;
    int mode = view_contiguous_mode(build, memory);
    // A shared tile without a layout counts as having its likely one, so that pinning that changes nothing.
    if (memory->tensor->space == SPACE_SHARED && !memory->tensor->layout && memory->tensor->rank)
        mode = view_mode_along(build, memory, first_contiguous_mode(build, memory->tensor));
    return (Vectorization){mode,
                           mode < 0 && memory->tensor->space == SPACE_GLOBAL ? 1 : vector_width(memory, mode, bits)};
}

// The vectors of the tiles of its shape that `tile` is joined to: that of their narrowest type in global memory.
static void find_grains(Inference *in, Tensor *tile, Vectorization *grains, int *visited, int mark) {
    Tensors found = {0};
    PUSH(in->build->ctx, found, tile);
    visited[tile->id] = mark;
    bool is_global = false, has_atomics = false;
    for (int i = 0; i < found.count; i++) {
        const Node *node = &in->nodes[found.items[i]->id];
        has_atomics |= node->is_atomic_operand;
        FOR_EACH (memory, node->memories) {
            bool global = (*memory)->tensor->space == SPACE_GLOBAL;
            Vectorization vectors = grain_of(in->build, *memory);
            if (global != is_global
                    ? global
                    : grains[0].mode < 0 || (vectors.mode == grains[0].mode && vectors.width > grains[0].width))
                grains[0] = vectors;
            else if (global && vectors.mode >= 0 && vectors.mode != grains[0].mode)
                grains[1] = vectors;
            is_global |= global;
        }
        FOR_EACH (link, node->links) {
            Tensor *other = link->tile == found.items[i] ? link->view->tensor : link->tile;
            if (visited[other->id] == mark || other->layout || !view_is_whole(link->view)) continue;
            visited[other->id] = mark;
            PUSH(in->build->ctx, found, other);
        }
    }
    // An atomic takes one element, so neighbouring lanes must have neighbouring ones.
    if (has_atomics) grains[0].width = 1;
}

static bool touches_global(const Node *node) {
    FOR_EACH (memory, node->memories)
        if ((*memory)->tensor->space == SPACE_GLOBAL) return true;
    return false;
}

typedef struct Candidate {
    Tensor *tile;
    int64_t priority;
} Candidate;

static int by_priority(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    return a->priority != b->priority ? (a->priority < b->priority ? 1 : -1) : a->tile->id - b->tile->id;
}

static void settle_the_rest(Inference *in) {
    Context *ctx = in->build->ctx;
    VEC(Candidate) candidates = {0};
    FOR_EACH (tile, in->build->kernel->tensors)
        if ((*tile)->space == SPACE_REGISTER && (*tile)->team && !(*tile)->layout)
            PUSH(ctx, candidates, (Candidate){*tile, tensor_size(*tile) * 2 + touches_global(&in->nodes[(*tile)->id])});
    if (candidates.count) qsort(candidates.items, (size_t)candidates.count, sizeof(Candidate), by_priority);
    int *visited = NEW_ARRAY(ctx, int, in->build->kernel->tensors.count);
    FOR_EACH (candidate, candidates) {
        Tensor *tile = candidate->tile;
        if (tile->layout) continue;
        Vectorization grains[2] = {{-1, larger(VECTOR_BITS / type_bits(tile->type), 1)}, {-1, 1}};
        find_grains(in, tile, grains, visited, tile->id + 1);
        const Node *node = &in->nodes[tile->id];
        settle(in, tile,
               node->scan_mode && !node->memories.count
                   ? spread_within_warps(ctx, SHAPE(tile), tile->team->threads, node->scan_mode - 1)
                   : spread_evenly(ctx, SHAPE(tile), tile->team->threads, grains[0], grains[1]));
        spread_out(in);
    }
}

// A copy between memories gets a stand-in tile, so that its index tiles can follow its layout.
static void add_stand_in(Rewriter *r, Stmt *stmt) {
    keep(r, stmt);
    if (stmt->kind != STMT_COPY || in_registers(stmt->copy.source) || in_registers(stmt->copy.target)) return;
    Build *build = r->build;
    Vectorization grains[] = {grain_of(build, stmt->copy.source), grain_of(build, stmt->copy.target)};
    bool target_leads = stmt->copy.source->tensor->space != SPACE_GLOBAL || grains[0].mode < 0;
    // Each side of an unaligned copy is planned apart, so this layout is for the aligned case even in the general
    // entry.
    for (int side = 0; side < 2; side++)
        grains[side].width =
            grains[side].mode < 0 ? 1 : vector_width(stmt->copy.source, grains[side].mode, VECTOR_BITS);
    if (target_leads && grains[1].mode < 0) target_leads = false;
    if (grains[0].mode < 0 && grains[1].mode < 0 && stmt->copy.source->tensor->space == SPACE_SHARED)
        grains[0].width = VECTOR_BITS / type_bits(stmt->copy.source->type);
    const Layout *layout = stmt->copy.pinned_layout;
    if (stmt->copy.pinned_atom && stmt->copy.pinned_atom->bits)
        grains[target_leads].width = larger(stmt->copy.pinned_atom->bits / type_bits(stmt->copy.source->type), 1);
    if (!layout)
        layout = spread_evenly(build->ctx, SHAPE(stmt->copy.source), stmt->team->threads, grains[target_leads],
                               grains[!target_leads]);
    stmt->copy.thread_layout = layout;
    Tensor **stand_ins = r->user;
    stand_ins[stmt->position] = new_tile(r, SPACE_REGISTER, stmt->copy.source->type, SHAPE(stmt->copy.source), layout);
}

// Starts from the given layouts, by tensor.
static void infer_from(Build *build, const Block *all, Tensor *const *stand_ins, const Layout *const *given) {
    Tensors tiles = {0};
    FOR_EACH (tile, build->kernel->tensors) {
        if ((*tile)->space != SPACE_REGISTER || !(*tile)->team) continue;
        (*tile)->layout = given[(*tile)->id];

        PUSH(build->ctx, tiles, *tile);
    }
    Inference in = {
        .build = build, .stand_ins = stand_ins, .nodes = NEW_ARRAY(build->ctx, Node, build->kernel->tensors.count)};
    FOR_EACH (stmt, *all) link_statement(&in, *stmt);
    // Accumulators first: they are the costliest to convert.
    FOR_EACH (stmt, *all)
        if ((*stmt)->kind == STMT_MMA) PUSH(build->ctx, in.settled, (*stmt)->mma.accumulator);
    FOR_EACH (tile, tiles)
        if ((*tile)->layout) PUSH(build->ctx, in.settled, *tile);
    spread_out(&in);
    settle_the_rest(&in);
}

static bool obeys(Build *build, const Layout *const *pinned) {
    FOR_EACH (tile, build->kernel->tensors) {
        const Layout *pin = pinned[(*tile)->id], *layout = (*tile)->layout;
        if (pin && pin != layout &&
            (layout_size(pin->modes[0]) != layout_size(layout->modes[0]) || !layout_equal(build->ctx, pin, layout)))
            return false;
    }
    return true;
}

// Pins that only repeat what would be inferred are left out, so that they change nothing for the tiles round them.
void infer_register_layouts(Build *build) {
    Tensor **stand_ins = NEW_ARRAY(build->ctx, Tensor *, build->kernel->statement_count + 1);
    rewrite_kernel(build, add_stand_in, (void *)stand_ins);
    Block all = statements_within(build->x, &build->kernel->body);
    const Layout **pinned = NEW_ARRAY(build->ctx, const Layout *, build->kernel->tensors.count);
    const Layout **needed = NEW_ARRAY(build->ctx, const Layout *, build->kernel->tensors.count);
    FOR_EACH (each, build->kernel->tensors) {
        const Tensor *tile = *each;
        if (tile->space != SPACE_REGISTER || !tile->team) continue;
        pinned[tile->id] = tile->layout;
        needed[tile->id] = tile->pinned ? NULL : tile->layout;
    }
    FOR_EACH (each, all) {
        const Stmt *stmt = *each;
        if (stmt->kind == STMT_MMA) needed[stmt->mma.accumulator->id] = stmt->mma.accumulator->layout;
        if (stmt->kind != STMT_COPY || !stmt->copy.pinned_layout) continue;
        const Tensor *tile = (in_registers(stmt->copy.target) ? stmt->copy.target : stmt->copy.source)->tensor;
        if (tile->space == SPACE_REGISTER && !pinned[tile->id] && shapes_equal(SHAPE(tile), SHAPE(stmt->copy.source)))
            pinned[tile->id] = stmt->copy.pinned_layout;
    }
    infer_from(build, &all, stand_ins, needed);
    if (!obeys(build, pinned)) infer_from(build, &all, stand_ins, pinned);
}
