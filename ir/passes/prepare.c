// Gives each statement its team, holds pins against the team, and simplifies copies: afterwards a
// copy between registers and memory takes a whole tile, and no copy reads the tensor that it writes.
#include "ir/layout/algebra.h"
#include "ir/passes/pass.h"

static Team *new_team(Build *build, Expr *warp, int first_warp, int warps, int barrier) {
    Team *team = NEW(build->ctx, Team);
    *team = (Team){.first_warp = first_warp, .threads = warps * WARP_THREADS, .barrier = barrier};
    team->warp = expr_assume(build->x, expr_offset(build->x, warp, -first_warp), 0, warps - 1, 1);
    team->thread = expr_add_scaled(build->x, build->lane, team->warp, WARP_THREADS);
    return team;
}

static void check_thread_values(Build *build, const Layout *layout, const Team *team, Span span) {
    Context *ctx = build->ctx;
    int64_t threads = layout_size(layout->modes[0]);
    if (threads > team->threads)
        fail_at(ctx, span, "this layout takes %lld threads, but only %d run here", (long long)threads, team->threads);
    if (layout_size(layout->modes[1]) > INT32_MAX || !layout_is_injective(ctx, layout->modes[1], NULL))
        fail_at(ctx, span, "%s gives a thread the same element twice", layout_text(ctx, layout));
    if (!layout_is_bijective(ctx, layout_filter(ctx, layout_unswizzled(ctx, layout))))
        fail_at(ctx, span, "%s must give each element to one thread, or repeat it along strides of 0",
                layout_text(ctx, layout));
}

// Pins govern the aligned variant. The general one keeps only those that it can obey for any arguments.
static void drop_copy_pins(Copy *copy) {
    const CopyAtom *atom = copy->pinned_atom;
    copy->pinned_layout = NULL;
    if (atom && atom->kind != COPY_TMA && atom->cache != CACHE_CA) copy->pinned_atom = NULL;
}

static void prepare_copy(Build *build, Stmt *stmt) {
    if (build->is_general) drop_copy_pins(&stmt->copy);
    if (stmt->copy.pinned_layout) check_thread_values(build, stmt->copy.pinned_layout, stmt->team, stmt->pin_span);
}

static void prepare_register_tile(Build *build, Tensor *tile, const Team *team) {
    tile->team = team;
    if (build->is_general && !tile->accumulates_for) {
        tile->layout = NULL;
        tile->pinned = false;
    }
    if (tile->layout) check_thread_values(build, tile->layout, team, tile->pin_span);
}

// A step past the loop's length does what that length does, and cannot make the index wrap round.
static void limit_step(Exprs *x, Stmt *loop) {
    if (loop->header.step->high < INT64_C(1) << 48) return;
    Expr *length = expr_binary(x, EXPR_MAX, expr_sub(x, loop->header.end, loop->header.begin), expr_int(x, 1));
    loop->header.step = expr_binary(x, EXPR_MIN, loop->header.step, length);
}

static void assign_teams(Build *build, const Block *block, Team *team) {
    int roles = 0;
    FOR_EACH (each, *block) {
        Stmt *stmt = *each;
        stmt->team = team;
        if (stmt->kind == STMT_ROLE) {
            if (++roles == HARDWARE_BARRIERS)
                fail_at(build->ctx, stmt->span, "a kernel has at most %d roles", HARDWARE_BARRIERS - 1);
            stmt->team = new_team(build, team->warp, stmt->warps.first, stmt->warps.count, roles);
            stmt->team->registers = stmt->warps.registers;
        }
        if (stmt->kind == STMT_FOR) limit_step(build->x, stmt);
        if (stmt->kind == STMT_COPY) prepare_copy(build, stmt);
        if (stmt->kind == STMT_DECLARE && stmt->declared->space == SPACE_REGISTER)
            prepare_register_tile(build, stmt->declared, team);
        assign_teams(build, &stmt->body, stmt->team);
        assign_teams(build, &stmt->otherwise, team);
    }
}

// ptxas ignores a number of blocks that the SM cannot hold. A target that the user did not name must not refuse a
// kernel that suits another GPU, so there the number is lowered.
static void fit_blocks_per_sm(Build *build) {
    Kernel *kernel = build->kernel;
    Target limits = binding_limits(build);
    if (kernel->threads * kernel->blocks_per_sm > limits.sm_threads || kernel->blocks_per_sm > limits.sm_blocks)
        fail_at(build->ctx, kernel->span,
                "%d blocks of %d threads do not fit an SM of %s, which holds at most %d blocks and %d threads",
                kernel->blocks_per_sm, kernel->threads, limits.name, limits.sm_blocks, limits.sm_threads);
    int fitting = (int)smaller(build->target->sm_threads / kernel->threads, build->target->sm_blocks);
    if (kernel->blocks_per_sm <= fitting) return;
    warn(build->ctx, kernel->span, "blocks_per_sm(%d) is lowered to %d, since no more fit an SM of %s",
         kernel->blocks_per_sm, fitting, build->target->name);
    kernel->blocks_per_sm = fitting;
}

// Roles trade registers within what the block is given at launch.
static void check_registers(Build *build) {
    Kernel *kernel = build->kernel;
    int64_t at_launch = registers_at_launch(build);
    int64_t wanted = 0;
    const Stmt *last = NULL;
    FOR_EACH (stmt, kernel->body) {
        if ((*stmt)->kind != STMT_ROLE) continue;
        wanted +=
            (*stmt)->warps.count * WARP_THREADS * ((*stmt)->warps.registers ? (*stmt)->warps.registers : at_launch);
        if ((*stmt)->warps.registers) last = *stmt;
    }
    if (!last) return;
    if (wanted > at_launch * kernel->threads)
        fail_at(build->ctx, last->span,
                "the roles need %lld registers in all, but the block has %lld: %d threads of %lld", (long long)wanted,
                (long long)at_launch * kernel->threads, kernel->threads, (long long)at_launch);
    build->registers = (int)at_launch;
}

static void check_role_sharing(Build *build) {
    const Stmt **user = NEW_ARRAY(build->ctx, const Stmt *, build->kernel->tensors.count);
    bool *written = NEW_ARRAY(build->ctx, bool, build->kernel->tensors.count);
    FOR_EACH (role, build->kernel->body) {
        if ((*role)->kind != STMT_ROLE) continue;
        Uses uses = uses_within(build->x, &(*role)->body);
        FOR_EACH (use, uses) {
            int id = use->tensor->id;
            if (use->tensor->space == SPACE_REGISTER || use->tensor->pipe) continue;
            if (!user[id]) user[id] = *role;
            written[id] |= use->writes;
            if (user[id] == *role || !written[id]) continue;
            use->tensor->is_handed_over = true;
            if (use->tensor->space == SPACE_GLOBAL) continue;
            report(build->ctx, (*role)->span, "roles '%s' and '%s' both use %s, and one of them writes it",
                   user[id]->warps.name, (*role)->warps.name, name_of(use->tensor));
            note(build->ctx, use->tensor->span, "roles meet only through pipes: make it a field of one");
            unwind(build->ctx);
        }
    }
}

static void find_handovers(Build *build) {
    FOR_EACH (role, build->kernel->body) {
        Uses uses = (*role)->kind == STMT_ROLE ? uses_within(build->x, &(*role)->body) : (Uses){0};
        FOR_EACH (use, uses) (*role)->team->hands_over |= use->tensor->is_handed_over;
    }
}

static bool reads_what_it_writes(Build *build, const Stmt *stmt) {
    ExprList indices = view_leaves(build->x, stmt->copy.source, USES_ELEMENT);
    FOR_EACH (index, indices)
        if ((*index)->tensor == stmt->copy.target->tensor) return true;
    return stmt->copy.source->tensor == stmt->copy.target->tensor;
}

static bool is_part_of_tile(const View *view) {
    return in_registers(view) && !view_is_whole(view);
}

static void simplify_copy(Rewriter *r, Stmt *stmt) {
    if (stmt->kind != STMT_COPY) {
        keep(r, stmt);
        return;
    }
    const View *source = stmt->copy.source, *target = stmt->copy.target;
    bool loads = !in_registers(source), stores = !in_registers(target);
    if (!loads && !stores && stmt->copy.pinned_atom)
        fail_at(r->build->ctx, stmt->pin_span,
                "%s moves data to or from memory, but both of these tiles are in registers",
                stmt->copy.pinned_atom->name);
    if (!reads_what_it_writes(r->build, stmt) && !is_part_of_tile(target) && !(is_part_of_tile(source) && stores)) {
        keep(r, stmt);
        return;
    }
    Tensor *between = new_tile(r, SPACE_REGISTER, source->type, SHAPE(source), NULL);
    if (loads) {
        stmt->copy.target = whole(r, between);
        keep(r, stmt);
        add_copy(r, stmt->copy.target, target);
    } else {
        stmt->copy.source = add_copy(r, source, whole(r, between))->copy.target;
        keep(r, stmt);
    }
}

void prepare(Build *build) {
    Exprs *x = build->x;
    int warps = build->kernel->threads / WARP_THREADS;
    Expr *thread = expr_special(x, "%tid.x", 0, build->kernel->threads - 1, USES_THREAD);
    build->lane = expr_mod(x, thread, WARP_THREADS);
    // On Hopper the warp's number comes from a shuffle, which tells ptxas that it is the same in every lane.
    bool by_shuffle = target_has(build->target, FEATURE_UNIFORM_WARP) && warps > 1;
    Expr *warp = by_shuffle ? expr_index_var(x, 0, warps - 1, 1, USES_THREAD) : expr_div(x, thread, WARP_THREADS);
    build->block = new_team(build, warp, 0, warps, 0);
    assign_teams(build, &build->kernel->body, build->block);
    fit_blocks_per_sm(build);
    check_registers(build);
    check_role_sharing(build);
    find_handovers(build);
    rewrite_kernel(build, simplify_copy, NULL);
}
