// Gives each shared tile without a layout the one that its copies find cheapest. The standard swizzle is tried first,
// and kept if it has no bank conflict or if TMA may fill it. Otherwise other contiguous modes, swizzles and paddings
// are weighed by the wavefronts that they take.
#include "ir/passes/pass.h"
#include "ir/plan/traffic.h"

enum { WEIGHED_COPIES = 4, MOST_ADDED_BITS = 3, LOWEST_VECTOR_BIT = 4 };

typedef struct Weighing {
    Build *build;
    Tensor *tile;
    Block copies;
    const Layout *best;
    int64_t least_cost;
    bool is_ideal; // no conflict, and no access narrower than it could be
} Weighing;

static void weigh(Weighing *w, const Layout *layout) {
    if (w->is_ideal) return;
    w->tile->layout = layout;
    int64_t cost = 0;
    bool is_ideal = true;
    FOR_EACH (stmt, w->copies) {
        const CopyPlan *plan = plan_aligned_copy(w->build, *stmt);
        const Access *access = (*stmt)->copy.source->tensor == w->tile ? plan->load : plan->store;
        Traffic traffic = access_traffic(plan, access, true);
        cost +=
            (traffic.requests + traffic.wavefronts) * (plan->pin && plan->pin->bits != access_bits(access) ? 1000 : 1);
        is_ideal &= traffic.conflicts == 0 && (access_bits(access) >= WORD_BITS || access->limit == LIMIT_VALUES) &&
                    (!plan->pin || plan->pin->bits == access_bits(access));
    }
    if (w->best && cost >= w->least_cost) return;
    w->best = layout;
    w->least_cost = cost;
    w->is_ideal = is_ideal;
}

static void weigh_alternatives(Weighing *w, int mode) {
    Context *ctx = w->build->ctx;
    int64_t bits = type_bits(w->tile->type), extent = w->tile->extents[mode]->value;
    const Layout *rows = layout_in_rows(ctx, w->tile, mode, extent, extent);
    int row_shift = __builtin_ctzll((uint64_t)(extent * bits));
    for (int unit = VECTOR_BITS * 2; unit >= larger(WORD_BITS, bits) && !w->is_ideal; unit /= 2) {
        int base = __builtin_ctzll((uint64_t)(unit / bits)), field = __builtin_ctz(BANK_ROW_BYTES * 8 / (unsigned)unit);
        // The key is the row's number, or that of a group of rows that one thread holds.
        int least = (int)larger(field, row_shift - __builtin_ctz((unsigned)unit));
        for (int shift = least; shift < least + 4 && INT64_C(1) << (base + shift) < tensor_size(w->tile); shift++)
            weigh(w, layout_swizzled(ctx, swizzle_make(ctx, field, base, shift), rows));
    }
    for (int padding = VECTOR_BITS;
         padding >= larger(WORD_BITS, bits) && w->tile->rank > 1 && tensor_size(w->tile) < 16384; padding /= 2)
        weigh(w, layout_in_rows(ctx, w->tile, mode, extent, extent + padding / bits));
}

// The bits of the byte address, above those that pick the bank, in which the lanes of a warp differ.
static int64_t row_bits_in_use(const Weighing *w) {
    int64_t bits = 0;
    w->tile->layout = w->best;
    FOR_EACH (stmt, w->copies) {
        const CopyPlan *plan = plan_aligned_copy(w->build, *stmt);
        const Access *access = (*stmt)->copy.source->tensor == w->tile ? plan->load : plan->store;
        const Share *share = access->rows ? access->rows : plan->share;
        Expr *address = expr_at(w->build->x, unswizzled_bits(w->build, access->at.view), share->origin);
        int first = share->team->first_warp * WARP_THREADS;
        for (int lane = 1; lane < WARP_THREADS; lane *= 2)
            bits |= (value_in_thread(w->build, address, first + lane) ^ value_in_thread(w->build, address, first)) / 8;
    }
    return bits & -BANK_ROW_BYTES & UINT32_MAX;
}

// Adds to the best swizzle, one bit at a time, for as long as that helps.
static void weigh_single_bits(Weighing *w) {
    Context *ctx = w->build->ctx;
    int element = __builtin_ctz((unsigned)type_bits(w->tile->type)) - 3;
    int64_t rows = row_bits_in_use(w);
    const Layout *start = NULL;
    for (int round = 0; round < MOST_ADDED_BITS && start != w->best && !w->is_ideal; round++) {
        start = w->best;
        for (int64_t rest = rows; rest; rest &= rest - 1)
            for (int bank = LOWEST_VECTOR_BIT; 1 << bank < BANK_ROW_BYTES; bank++)
                weigh(w, layout_swizzled(
                             ctx, swizzle_make(ctx, 1, bank - element, __builtin_ctzll((uint64_t)rest) - bank), start));
    }
}

static bool is_like(const Stmt *a, const Stmt *b) {
    return a->span.start == b->span.start && a->copy.source->tensor->layout == b->copy.source->tensor->layout &&
           a->copy.target->tensor->layout == b->copy.target->tensor->layout;
}

static bool pins_tma(const Tensor *tile) {
    FOR_EACH (stmt, tile->copies)
        if ((*stmt)->copy.pinned_atom && (*stmt)->copy.pinned_atom->kind == COPY_TMA) return true;
    return false;
}

static void improve(Build *build, Tensor *tile, int first_mode, bool is_tied) {
    Weighing w = {.build = build, .tile = tile};
    FOR_EACH (copy, tile->copies) {

        bool is_new = w.copies.count < WEIGHED_COPIES;
        FOR_EACH (known, w.copies) is_new &= !is_like(*known, *copy);
        if (is_new) PUSH(build->ctx, w.copies, *copy);
    }
    weigh(&w, tile->layout);
    for (int mode = 0; mode < tile->rank && !is_tied; mode++)
        if (mode != first_mode && tile->extents[mode]->value > 1)
            weigh(&w, standard_layout(build->ctx, tile, mode, false));
    if (tile->rank && !w.is_ideal) weigh_alternatives(&w, first_mode);
    if (tile->rank && !w.is_ideal) weigh_single_bits(&w);
    tile->layout = w.best;
}

void infer_shared_layouts(Build *build) {

    Tensors open = {0};
    FOR_EACH (each, build->kernel->tensors) {
        Tensor *tile = *each;
        if (tile->space != SPACE_SHARED || tile->layout) continue;
        int mode = first_contiguous_mode(build, tile);
        tile->layout = standard_layout(build->ctx, tile, mode, false);
        // TMA's boxes start where the swizzle's pattern does, which takes whole groups of rows.
        if (pins_tma(tile) && tile->rank && tensor_size(tile) / tile->extents[mode]->value % MATRIX_ROWS)
            tile->layout =
                layout_in_rows(build->ctx, tile, mode, tile->extents[mode]->value, tile->extents[mode]->value);
        if (!pins_tma(tile) &&
            !(tile->pipe && target_has(build->target, FEATURE_TMA) && mode_contiguous_in_global(build, tile) >= 0))
            PUSH(build->ctx, open, tile);
    }
    FOR_EACH (tile, open)
        improve(build, *tile, first_contiguous_mode(build, *tile), mode_contiguous_in_global(build, *tile) >= 0);
}
