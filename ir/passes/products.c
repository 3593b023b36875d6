// Gives each mma its tiled atom and its operands the form that the atom takes. Afterwards the accumulator has the
// atom's layout, and each operand is a whole register tile in the atom's layout or has wgmma descriptors. An mma.sync
// is split into steps along K, with each step's fragments loaded one step ahead.
#include "ir/layout/algebra.h"
#include "ir/passes/convert.h"
#include "ir/passes/pass.h"
#include "ir/plan/arrange.h"
#include "ir/plan/descriptor.h"
#include "ir/plan/spread.h"

#include <string.h>

enum { MAX_UNROLLED_ATOMS = 4096 };

// ---- Products whose threads divide K

static int64_t k_splits(const TiledMma *mma) {
    return mma ? layout_size(mma->arrangement->modes[AXIS_K]) : 1;
}

// The accumulator's layout, with a third mode for the threads that divide K.
static const Layout *partial_sums_layout(Build *build, const TiledMma *mma, Shape shape) {
    Context *ctx = build->ctx;
    const Layout *sums = tiled_mma_operand(ctx, mma, OPERAND_C, shape.extents[0], shape.extents[1]);
    const Layout *roles = layout_unswizzled(ctx, mma->thread_roles);
    int64_t per_split = mma->atom->threads * layout_size(mma->arrangement) / k_splits(mma);
    const Layout *split = layout_from_leaves(ctx, 2, (Leaf[]){{per_split, 0}, {k_splits(mma), shape_size(&shape)}});
    Digits threads = {0};
    Leaves leaves = layout_leaves(ctx, layout_compose(ctx, split, roles));
    FOR_EACH (leaf, leaves) {
        int64_t first = digits_size(&threads);
        if (leaf->stride) digits_add(&threads, leaf->extent, leaf->stride);
        if (leaf->stride || leaf->extent == 1) continue;
        Leaves parts = layout_leaves(ctx, layout_compose(ctx, sums->modes[0], layout_leaf(ctx, leaf->extent, first)));
        FOR_EACH (part, parts) digits_add(&threads, part->extent, part->stride);
    }
    const Layout *layout = layout_pair(ctx, layout_from_digits(ctx, &threads, &(Digits){0})->modes[0], sums->modes[1]);
    return layout_index_swizzled(ctx, layout, sums->index_swizzle);
}

static bool only_accumulates(Build *build, const Block *inside, const Stmt *product) {
    FOR_EACH (stmt, *inside) {
        Uses uses = uses_of(build->x, *stmt);
        bool is_alike = (*stmt)->kind == STMT_MMA && (*stmt)->mma.tiled == product->mma.tiled &&
                        (*stmt)->mma.accumulator == product->mma.accumulator;
        int count = (*stmt)->kind == STMT_DECLARE && (*stmt)->declared == product->mma.accumulator;
        FOR_EACH (use, uses) count += use->tensor == product->mma.accumulator;
        if (count > is_alike) return false;
    }
    return true;
}

// Emits the start of the partial sums, and adds their end to `after`.
static void keep_partial_sums(Rewriter *r, const Block *inside, const Stmt *product, Block *after) {
    Build *build = r->build;
    Tensor *total = product->mma.accumulator;
    Shape shape = SHAPE(total), with_parts = {3, {shape.extents[0], shape.extents[1], k_splits(product->mma.tiled)}};
    Tensor *parts =
        new_tile(r, SPACE_REGISTER, total->type, with_parts, partial_sums_layout(build, product->mma.tiled, shape));
    add_declaration(r, parts);
    add_map(r, parts, expr_const(build->x, total->type, 0));
    FOR_EACH (stmt, *inside)
        if ((*stmt)->kind == STMT_MMA && (*stmt)->mma.accumulator == total) (*stmt)->mma.accumulator = parts;

    Rewriter end = *r;
    end.out = after;
    with_parts.extents[2] = 1;
    Stmt *sum = add_stmt(&end, STMT_REDUCE);
    sum->reduction =
        (Reduction){EXPR_ADD, whole(r, parts), 2, new_tile(r, SPACE_REGISTER, total->type, with_parts, NULL)};
    Expr *coords[] = {expr_coord(build->x, 0, shape.extents[0]), expr_coord(build->x, 1, shape.extents[1]),
                      expr_int(build->x, 0)};
    Tensor *added =
        add_copy_of(&end, view_at(build->x, whole(r, sum->reduction.result), shape, coords), SPACE_REGISTER, NULL);
    add_map(&end, total, expr_binary(build->x, EXPR_ADD, element_of(build->x, total), element_of(build->x, added)));
}

// The sums stay apart throughout the outermost statement that does nothing else with the accumulator.
static void split_sums(Build *build, Block *block) {
    Block out = {0};
    FOR_EACH (stmt, *block) {
        Block inside = statements_under(build->x, *stmt), after = {0};
        FOR_EACH (product, inside) {
            if ((*product)->kind != STMT_MMA || k_splits((*product)->mma.tiled) == 1 ||
                (*product)->mma.accumulator->rank != 2)
                continue;
            if (*product != *stmt && !only_accumulates(build, &inside, *product)) continue;
            Rewriter r = rewriter_at(build->kernel, &out, *product, "a sum over the threads that divide K");
            r.build = build;
            keep_partial_sums(&r, &inside, *product, &after);
        }
        split_sums(build, &(*stmt)->body);
        split_sums(build, &(*stmt)->otherwise);
        PUSH(build->ctx, out, *stmt);
        FOR_EACH (end, after) PUSH(build->ctx, out, *end);
    }
    *block = out;
}

// ---- Operands

static const Layout *fragment_layout(Build *build, const TiledMma *mma, Operand operand, const View *view) {
    return tiled_mma_operand(build->ctx, mma, operand, view->extents[0]->value, view->extents[1]->value);
}

// Gives a shared tile that has no layout the one that suits the descriptors, if any does.
static const char *describe_operand(Build *build, Stmt *product, Operand operand) {
    const View *view = product->mma.inputs[operand];
    Tensor *tensor = view->tensor;
    if (tensor->space != SPACE_SHARED || !expr_is(view->mask, 1) || (view_uses(view) & USES_ELEMENT))
        return "it is not a plain view of shared memory";
    bool is_free = !tensor->layout;
    if (is_free) {
        int contiguous = type_bits(view->type) == 16 ? mode_contiguous_in_global(build, tensor) : -1;
        if (contiguous < 0 && type_bits(view->type) == 16) contiguous = tensor->rank - 1;
        for (int mode = 0; mode < tensor->rank && contiguous < 0; mode++)
            if (view_mode_along(build, view, mode) == 1) contiguous = mode;
        tensor->layout = standard_layout(build->ctx, tensor, contiguous < 0 ? tensor->rank - 1 : contiguous, true);
    }
    const char *why = NULL;
    product->mma.descriptors[operand] = plan_descriptors(build, product, operand, view, &why);
    if (product->mma.descriptors[operand]) return NULL;
    if (is_free) tensor->layout = NULL;
    return why;
}

static void emit_wgmma(Rewriter *r, Stmt *product, bool is_pinned) {
    Build *build = r->build;
    for (Operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const View **view = &product->mma.inputs[operand];
        const Tensor *tensor = (*view)->tensor;
        const char *why = describe_operand(build, product, operand);
        if (!why) continue;
        if (is_pinned && tensor->pinned && tensor->space == SPACE_SHARED && expr_is((*view)->mask, 1)) {
            report(build->ctx, product->pin_span, "no wgmma descriptor expresses operand %c: %s", "AB"[operand], why);
            note(build->ctx, tensor->pin_span, "%s has the layout %s; without this pin it gets one that works",
                 name_of(tensor), layout_text(build->ctx, tensor->layout));
            unwind(build->ctx);
        }
        if (tensor->space == SPACE_SHARED)
            r->purpose = format(build->ctx, "an operand that no descriptor expresses (%s)", why);
        if (operand == OPERAND_A) {
            *view = whole(
                r, add_copy_of(r, *view, SPACE_REGISTER, fragment_layout(build, product->mma.tiled, operand, *view)));
            continue;
        }
        *view = whole(r, add_copy_of(r, *view, SPACE_SHARED, NULL));
        (*view)->tensor->layout = standard_layout(build->ctx, (*view)->tensor, 1, true);
        why = describe_operand(build, product, operand);
        if (why)
            fail_at(build->ctx, product->pin_span,
                    "no wgmma descriptor expresses operand B in this tiled mma's order: %s", why);
    }
    keep(r, product);
}

typedef struct Steps {
    Stmt *product;
    int64_t depth;
    const Layout *layouts[2];
} Steps;

static Stmt *emit_fragments(Rewriter *r, Steps *steps, Expr *step) {
    Stmt *product = stmt_duplicate(r->build->ctx, steps->product);
    for (Operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const View **view = &product->mma.inputs[operand];
        View *slice = view_slice(r->x, *view, 1, expr_scale(r->x, step, steps->depth), steps->depth);
        if (!steps->layouts[operand])
            steps->layouts[operand] = fragment_layout(r->build, product->mma.tiled, operand, slice);
        *view = whole(r, new_tile(r, SPACE_REGISTER, slice->type, SHAPE(slice), steps->layouts[operand]));
        add_copy(r, slice, *view)->copy.opens_product = expr_is(step, 0);
    }
    return product;
}

static void emit_steps(Rewriter *r, Stmt *product) {
    Build *build = r->build;
    const TiledMma *mma = product->mma.tiled;
    Steps steps = {product, mma->tile[AXIS_K], {NULL, NULL}};
    int64_t depth = mma_extent(product, AXIS_K), count = depth / steps.depth;
    int64_t atoms = tensor_size(product->mma.accumulator) / (mma->atom->m * mma->atom->n) * (depth / mma->atom->k) /
                    layout_size(mma->arrangement);
    bool rolls = atoms > MAX_UNROLLED_ATOMS && count > 1;
    for (Operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const View **view = &product->mma.inputs[operand];
        if (in_registers(*view))
            *view =
                whole(r, rolls ? add_copy_of(r, *view, SPACE_SHARED, NULL)
                               : add_copy_of(r, *view, SPACE_REGISTER, fragment_layout(build, mma, operand, *view)));
    }
    Rewriter inner = *r;
    inner.purpose = "fragments";
    if (rolls) {
        Stmt *loop = add_loop(r, count);
        inner.out = &loop->body;
        keep(&inner, emit_fragments(&inner, &steps, loop->header.var));
        return;
    }
    Stmt *ready = emit_fragments(&inner, &steps, expr_int(build->x, 0));
    for (int64_t step = 1; step <= count; step++) {
        Stmt *next = step < count ? emit_fragments(&inner, &steps, expr_int(build->x, step)) : NULL;
        keep(r, ready);
        ready = next;
    }
}

// Shapes and types that no atom fits: one outer product for each k.
static void emit_outer_products(Rewriter *r, Stmt *product) {
    Build *build = r->build;
    Exprs *x = build->x;
    Tensor *total = product->mma.accumulator;
    Type type = type_is_float(total->type) && type_bits(total->type) < WORD_BITS ? TYPE_F32 : total->type;
    Rewriter inner = *r;
    inner.purpose = "a product that no atom fits";
    const View *operands[2];
    for (Operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        operands[operand] = product->mma.inputs[operand];
        if (in_registers(operands[operand]))
            operands[operand] =
                whole(r, add_copy_of(&inner, whole(r, add_copy_of(&inner, operands[operand], SPACE_REGISTER, NULL)),
                                     SPACE_SHARED, NULL));
    }
    Tensor *sums = new_tile(r, SPACE_REGISTER, type, SHAPE(total), NULL);
    add_declaration(r, sums);
    add_map(r, sums, expr_cast(x, type, element_of(build->x, total)));
    Stmt *loop = add_loop(&inner, mma_extent(product, AXIS_K));
    inner.out = &loop->body;
    Expr *factors[2];
    for (int i = 0; i < 2; i++) {
        Shape line = {2, {1, 1}};
        line.extents[i] = total->extents[i]->value;
        View *column =
            view_at(build->x, operands[i], line, (Expr *[]){expr_coord(x, i, line.extents[i]), loop->header.var});
        factors[i] = expr_cast(x, type, element_of(build->x, add_copy_of(&inner, column, SPACE_REGISTER, NULL)));
    }
    add_map(&inner, sums, expr_fma(x, factors[0], factors[1], element_of(build->x, sums)));
    add_map(r, total, expr_cast(x, total->type, element_of(build->x, sums)));
}

// ---- The choice

static void settle_pin(Build *build, Stmt *product, bool by_rows) {
    Context *ctx = build->ctx;
    const TiledMma *suggested = product->mma.accumulator->accumulates_for;
    const MmaAtom *atom = product->mma.tiled ? product->mma.tiled->atom : product->mma.pinned_atom;
    const Team *team = product->team;
    if (!product->mma.tiled && suggested && mma_fits(product, suggested) &&
        (!atom || !strcmp(atom->name, suggested->atom->name)))
        product->mma.tiled = suggested;
    if (!atom) return;
    if (atom->kind == MMA_WGMMA && (team->threads % WARPGROUP_THREADS || team->first_warp % WARPGROUP_WARPS))
        fail_at(ctx, product->pin_span,
                "wgmma runs on whole warpgroups, which are 4 warps from a multiple of 4, but warps %d to %d run here",
                team->first_warp, team->first_warp + team->threads / WARP_THREADS - 1);
    if (least_registers(atom) > registers_at_launch(build))
        fail_at(ctx, product->pin_span,
                "%s needs %d registers in each thread, but a block of %d threads starts with %d; use a smaller %s",
                atom->name, least_registers(atom), build->kernel->threads, registers_at_launch(build),
                atom->kind == MMA_WGMMA ? "N" : "atom");
    if (!product->mma.tiled) product->mma.tiled = arrange_atom(build, product, atom, by_rows);
    if (!product->mma.tiled)
        fail_at(ctx, product->pin_span, "this product is %s×%lld (M×N×K), which is no multiple of the %d×%d×%d of %s",
                extents_text(ctx, SHAPE(product->mma.accumulator), "×"), (long long)mma_extent(product, AXIS_K),
                atom->m, atom->n, atom->k, atom->name);
    if (product->mma.tiled->threads > team->threads)
        fail_at(ctx, product->pin_span, "this tiled mma takes %d threads, but only %d run here",
                product->mma.tiled->threads, team->threads);
    const Layout *layout =
        tiled_mma_operand(ctx, product->mma.tiled, OPERAND_C, product->mma.accumulator->extents[0]->value,
                          product->mma.accumulator->extents[1]->value);
    if (product->mma.accumulator->pinned && suggested != product->mma.tiled)
        require_pinned_layout(build, product->mma.accumulator, layout, product->pin_span);
    product->mma.is_pinned = true;
}

static bool uses_tensor_cores(const MmaAtom *atom) {
    return atom->kind == MMA_SYNC || atom->kind == MMA_WGMMA;
}

static int volume_of(const MmaAtom *atom) {
    return atom->m * atom->n * atom->k;
}

// Types that no tensor core takes, such as f32, get no warning, since their products were never there.
static void warn_of_scalar_product(Build *build, const Stmt *product) {
    Context *ctx = build->ctx;
    const MmaAtom *earliest = NULL, *smallest = NULL;
    MmaAtoms atoms = mma_atoms_all(ctx);
    FOR_EACH (each, atoms) {
        const MmaAtom *atom = *each;
        if (atom->kind != MMA_SYNC || !has_types(product, atom) || atom->op == MMA_XOR_POPC) continue;
        if (!earliest || atom->target < earliest->target) earliest = atom;
        if (target_reaches(build->target, atom->target) && (!smallest || volume_of(atom) < volume_of(smallest)))
            smallest = atom;
    }
    if (!earliest) return;
    int64_t m = mma_extent(product, AXIS_M), n = mma_extent(product, AXIS_N);
    int64_t k = mma_extent(product, AXIS_K);
    int *from = &build->kernel->tensor_cores_from;
    if (!smallest && (!*from || earliest->target < *from)) *from = earliest->target;
    const char *why;
    if (!smallest)
        why = format(ctx, "those of %s do not multiply %s by %s into %s, which needs %s or later", build->target->name,
                     type_name(product->mma.inputs[OPERAND_A]->type), type_name(product->mma.inputs[OPERAND_B]->type),
                     type_name(product->mma.accumulator->type), target_native(earliest->target)->name);
    else if (m % smallest->m || n % smallest->n || k % smallest->k)
        why = format(ctx, "it is %lld×%lld×%lld (M×N×K), which is no multiple of %d×%d×%d", (long long)m, (long long)n,
                     (long long)k, smallest->m, smallest->n, smallest->k);
    else
        why = format(ctx, "%s needs %d registers in each thread, and there are %d", smallest->name,
                     least_registers(smallest), registers_at_launch(build));
    warn(ctx, product->span, "this product does not run on the tensor cores: %s", why);
}

static void choose_atom(Build *build, Stmt *product, bool by_rows) {
    const TiledMma *suggested = product->mma.accumulator->accumulates_for;
    if (suggested && mma_fits(product, suggested) && k_splits(suggested) == 1) {
        product->mma.tiled = suggested;
        return;
    }
    product->mma.tiled = target_has(build->target, FEATURE_WGMMA) ? arrange_wgmma(build, product) : NULL;
    if (product->mma.tiled) product->mma.why_not_wgmma = describe_operand(build, product, OPERAND_B);
    if (!product->mma.tiled || product->mma.why_not_wgmma)
        product->mma.tiled = arrange_best_atom(build, product, by_rows);
    if (!product->mma.tiled || !uses_tensor_cores(product->mma.tiled->atom)) warn_of_scalar_product(build, product);
}

static void rewrite_product(Rewriter *r, Stmt *product) {
    Build *build = r->build;
    if (product->kind != STMT_MMA) {
        keep(r, product);
        return;
    }
    if (!product->mma.tiled) choose_atom(build, product, *(bool *)r->user);
    if (!product->mma.tiled) {
        emit_outer_products(r, product);
        return;
    }
    Tensor *total = product->mma.accumulator;
    if (total->rank == 2 && total->accumulates_for != product->mma.tiled) {
        const Layout *layout = fragment_layout(build, product->mma.tiled, OPERAND_C, whole(r, total));
        if (!total->layout) {
            total->layout = layout;
            total->accumulates_for = product->mma.tiled;
        } else if (layout_size(total->layout->modes[0]) != layout_size(layout->modes[0]) ||
                   !layout_equal(build->ctx, total->layout, layout)) {
            product->mma.accumulator = new_tile(r, SPACE_REGISTER, total->type, SHAPE(total), layout);
            add_declaration(r, product->mma.accumulator);
            add_copy(r, whole(r, total), whole(r, product->mma.accumulator));
        }
    }
    if (is_wgmma(product))
        emit_wgmma(r, product, product->mma.is_pinned);
    else
        emit_steps(r, product);
    if (product->mma.accumulator != total) add_copy(r, whole(r, product->mma.accumulator), whole(r, total));
}

void choose_products(Build *build) {
    Block all = statements_within(build->x, &build->kernel->body);
    int products = 0;
    bool from_registers = false, divides_k = false;
    FOR_EACH (stmt, all) {
        products += (*stmt)->kind == STMT_MMA;
        from_registers |= (*stmt)->kind == STMT_MMA && in_registers((*stmt)->mma.inputs[OPERAND_A]);
    }
    // Left to itself, ptxas would spill a little to fit one more block.
    if (products && !build->kernel->blocks_per_sm) build->kernel->blocks_per_sm = 1;
    build->has_products = products > 0;
    bool by_rows = from_registers && products > 1;
    FOR_EACH (stmt, all) {
        if ((*stmt)->kind != STMT_MMA) continue;
        build->ctx->at = (*stmt)->pin_span.source ? (*stmt)->pin_span : (*stmt)->span;
        settle_pin(build, *stmt, by_rows);
        divides_k |= k_splits((*stmt)->mma.tiled) > 1;
    }
    if (divides_k) split_sums(build, &build->kernel->body);
    rewrite_kernel(build, rewrite_product, &by_rows);
}
