// Building, evaluating and printing layouts. The constructors hold every layout to the limits in layout.h,
// so evaluating one cannot overflow and walking one cannot go deep.
#include "ir/layout/layout.h"
#include "lang/text.h"

#include <inttypes.h>
#include <stdlib.h>

static const int64_t size_limit = INT64_C(1) << LAYOUT_SIZE_BITS;

static _Noreturn void fail_too_large(Context *ctx) {
    fail(ctx, "this layout is too large: sizes, strides and offsets must stay below 2^%d", LAYOUT_SIZE_BITS);
}

int64_t layout_multiply(Context *ctx, int64_t a, int64_t b) {
    int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product) || product >= size_limit || product <= -size_limit) fail_too_large(ctx);
    return product;
}

const Layout *layout_leaf(Context *ctx, int64_t extent, int64_t stride) {
    if (extent < 1) fail(ctx, "an extent must be at least 1, not %" PRId64, extent);
    layout_multiply(ctx, extent - 1, stride);
    Layout *layout = NEW(ctx, Layout);
    layout->extent = layout_multiply(ctx, extent, 1);
    layout->stride = layout_multiply(ctx, stride, 1);
    return layout;
}

int64_t layout_reach(const Layout *layout) {
    if (!layout->rank) return (layout->extent - 1) * llabs(layout->stride);
    int64_t sum = 0;
    for (int i = 0; i < layout->rank; i++) sum += layout_reach(layout->modes[i]);
    return sum;
}

bool layout_has_negative_offsets(const Layout *layout) {
    for (int i = 0; i < layout->rank; i++)
        if (layout_has_negative_offsets(layout->modes[i])) return true;
    return layout->stride < 0 && layout->extent > 1;
}

static int leaf_count(const Layout *layout) {
    int count = layout->rank ? 0 : 1;
    for (int i = 0; i < layout->rank; i++) count += leaf_count(layout->modes[i]);
    return count;
}

int64_t *layout_mode_sizes(Context *ctx, const Layout *layout) {
    int64_t *sizes = NEW_ARRAY(ctx, int64_t, layout_rank(layout));
    for (int i = 0; i < layout_rank(layout); i++) sizes[i] = layout_size(layout_mode(layout, i));
    return sizes;
}

int layout_depth(const Layout *layout) {
    int depth = 0;
    for (int i = 0; i < layout->rank; i++) {
        int through_mode = 1 + layout_depth(layout->modes[i]);
        if (through_mode > depth) depth = through_mode;
    }
    return depth;
}

const Layout *layout_tuple(Context *ctx, int rank, const Layout *const *modes) {
    if (rank < 1) fail(ctx, "a layout needs at least one mode");
    Layout *layout = NEW(ctx, Layout);
    *layout = (Layout){.rank = rank, .extent = 1, .modes = NEW_ARRAY(ctx, const Layout *, rank)};
    int64_t total_reach = 0;
    int leaves = 0;
    for (int i = 0; i < rank; i++) {
        if (layout_is_swizzled(modes[i]))
            fail(ctx, "%s is swizzled, so it cannot be one mode of another layout; swizzle the whole instead",
                 layout_text(ctx, modes[i]));
        layout->modes[i] = modes[i];
        layout->extent = layout_multiply(ctx, layout->extent, modes[i]->extent);
        total_reach += layout_reach(modes[i]);
        if (total_reach >= size_limit) fail_too_large(ctx);
        leaves += leaf_count(modes[i]);
        if (leaves > LAYOUT_MAX_LEAVES) fail(ctx, "a layout can have at most %d leaves", LAYOUT_MAX_LEAVES);
    }
    if (layout_depth(layout) > LAYOUT_MAX_DEPTH) fail(ctx, "a layout can nest at most %d deep", LAYOUT_MAX_DEPTH);
    return layout;
}

const Layout *layout_pair(Context *ctx, const Layout *first, const Layout *second) {
    return layout_tuple(ctx, 2, (const Layout *[]){first, second});
}

const Layout *layout_from_leaves(Context *ctx, int count, const Leaf *leaves) {
    if (count == 0) return layout_leaf(ctx, 1, 0);
    const Layout **modes = NEW_ARRAY(ctx, const Layout *, count);
    for (int i = 0; i < count; i++) modes[i] = layout_leaf(ctx, leaves[i].extent, leaves[i].stride);
    return count == 1 ? modes[0] : layout_tuple(ctx, count, modes);
}

const Layout *layout_without_unit_leaves(Context *ctx, Leaf first, Leaf second, Leaf third) {
    Leaf leaves[] = {first, second, third};
    int count = 0;
    for (int i = 0; i < COUNT_OF(leaves); i++)
        if (leaves[i].extent > 1) leaves[count++] = leaves[i];
    return layout_from_leaves(ctx, count, leaves);
}

const Layout *layout_from_extents(Context *ctx, int rank, const int64_t *extents) {
    const Layout **modes = NEW_ARRAY(ctx, const Layout *, rank);
    for (int i = 0; i < rank; i++) modes[i] = layout_leaf(ctx, extents[i], 0);
    return layout_column_major(ctx, layout_tuple(ctx, rank, modes));
}

const Layout *layout_map_leaves(Context *ctx, const Layout *layout, LeafMap *map, void *state) {
    if (!layout->rank) return map(ctx, (Leaf){layout->extent, layout->stride}, state);
    const Layout **modes = NEW_ARRAY(ctx, const Layout *, layout->rank);
    for (int i = 0; i < layout->rank; i++) {
        modes[i] = layout_map_leaves(ctx, layout->modes[i], map, state);
        if (!modes[i]) return NULL;
    }
    return layout_tuple(ctx, layout->rank, modes);
}

static const Layout *with_rising_stride(Context *ctx, Leaf leaf, void *state) {
    int64_t *size_before = state, stride = *size_before;
    *size_before *= leaf.extent;
    return layout_leaf(ctx, leaf.extent, leaf.extent == 1 ? 0 : stride);
}

static const Layout *with_falling_stride(Context *ctx, Leaf leaf, void *state) {
    int64_t *size_after = state;
    *size_after /= leaf.extent;
    return layout_leaf(ctx, leaf.extent, leaf.extent == 1 ? 0 : *size_after);
}

const Layout *layout_column_major(Context *ctx, const Layout *shape) {
    return layout_map_leaves(ctx, shape, with_rising_stride, &(int64_t){1});
}

const Layout *layout_row_major(Context *ctx, const Layout *shape) {
    return layout_map_leaves(ctx, shape, with_falling_stride, &(int64_t){layout_size(shape)});
}

static const Layout *with_swizzles(Context *ctx, const Layout *layout, const Swizzle *after, const Swizzle *before) {
    if (layout->swizzle == after && layout->index_swizzle == before) return layout;
    Layout *copy = NEW(ctx, Layout);
    *copy = *layout;
    copy->swizzle = after;
    copy->index_swizzle = before;
    return copy;
}

const Layout *layout_swizzled(Context *ctx, const Swizzle *swizzle, const Layout *layout) {
    if (!swizzle) return layout;
    if (layout_has_negative_offsets(layout))
        fail(ctx, "%s has negative offsets, so it cannot be swizzled", layout_text(ctx, layout));
    return with_swizzles(ctx, layout, swizzle_compose(ctx, swizzle, layout->swizzle), layout->index_swizzle);
}

const Layout *layout_index_swizzled(Context *ctx, const Layout *layout, const Swizzle *swizzle) {
    swizzle = swizzle_below(ctx, swizzle, layout_size(layout));
    if (layout_size(layout) % swizzle_period(swizzle))
        fail(ctx, "%s permutes runs of %" PRId64 " indices, which do not divide the %" PRId64 " of %s",
             swizzle_text(ctx, swizzle), swizzle_period(swizzle), layout_size(layout), layout_text(ctx, layout));
    return with_swizzles(ctx, layout, layout->swizzle, swizzle_compose(ctx, layout->index_swizzle, swizzle));
}

const Layout *layout_unswizzled(Context *ctx, const Layout *layout) {
    return with_swizzles(ctx, layout, NULL, NULL);
}

static void gather_leaves(Context *ctx, const Layout *layout, Leaves *leaves) {
    if (!layout->rank) PUSH(ctx, *leaves, (Leaf){layout->extent, layout->stride});
    for (int i = 0; i < layout->rank; i++) gather_leaves(ctx, layout->modes[i], leaves);
}

Leaves layout_leaves(Context *ctx, const Layout *layout) {
    Leaves leaves = {0};
    gather_leaves(ctx, layout, &leaves);
    return leaves;
}

Leaves layout_merged_leaves(Context *ctx, const Layout *layout) {
    Leaves leaves = layout_leaves(ctx, layout);
    int kept = 0;
    FOR_EACH (leaf, leaves) {
        if (leaf->extent == 1) continue;
        if (kept && leaves.items[kept - 1].extent * leaves.items[kept - 1].stride == leaf->stride)
            leaves.items[kept - 1].extent *= leaf->extent;
        else
            leaves.items[kept++] = *leaf;
    }
    leaves.count = kept;
    return leaves;
}

static int64_t unswizzled_at(const Layout *layout, int64_t index) {
    if (!layout->rank) return index * layout->stride;
    int64_t offset = 0;
    for (int i = 0; i < layout->rank && index; i++) {
        offset += unswizzled_at(layout->modes[i], index % layout->modes[i]->extent);
        index /= layout->modes[i]->extent;
    }
    return offset;
}

int64_t layout_at(const Layout *layout, int64_t index) {
    return swizzle_apply(layout->swizzle, unswizzled_at(layout, swizzle_apply(layout->index_swizzle, index)));
}

void layout_count_visits(Context *ctx, const Layout *layout, int64_t indices) {
    ctx->effort +=
        indices * (leaf_count(layout) + swizzle_links(layout->swizzle) + swizzle_links(layout->index_swizzle));
}

static void put_tree(Text *text, const Layout *layout, bool strides) {
    if (!layout->rank) {
        text_int(text, strides ? layout->stride : layout->extent);
        return;
    }
    for (int i = 0; i < layout->rank; i++) {
        text_put(text, i ? "," : "(");
        put_tree(text, layout->modes[i], strides);
    }
    text_put(text, layout->rank == 1 ? ",)" : ")");
}

static const char *tree_text(Context *ctx, const Layout *layout, bool strides) {
    Text text = {.ctx = ctx};
    put_tree(&text, layout, strides);
    return text_string(&text);
}

const char *layout_shape_text(Context *ctx, const Layout *layout) {
    return tree_text(ctx, layout, false);
}

const char *layout_text(Context *ctx, const Layout *layout) {
    const char *text = format(ctx, "%s:%s", layout_shape_text(ctx, layout), tree_text(ctx, layout, true));
    if (layout->index_swizzle) text = format(ctx, "compose(%s,%s)", text, swizzle_text(ctx, layout->index_swizzle));
    if (layout->swizzle) text = format(ctx, "compose(%s,%s)", swizzle_text(ctx, layout->swizzle), text);
    return text;
}

const char *tiler_text(Context *ctx, const Tiler *tiler) {
    if (!tiler) return "_";
    if (tiler->layout) return layout_text(ctx, tiler->layout);
    Text text = {.ctx = ctx};
    for (int i = 0; i < tiler->count; i++) text_printf(&text, "%c%s", i ? ',' : '[', tiler_text(ctx, tiler->modes[i]));
    text_put(&text, "]");
    return text_string(&text);
}

const Tiler *tiler_whole(Context *ctx, const Layout *layout) {
    Tiler *tiler = NEW(ctx, Tiler);
    tiler->layout = layout;
    return tiler;
}

const Tiler *tiler_by_mode(Context *ctx, int count, const Tiler *const *modes) {
    if (count < 1) fail(ctx, "a tiler needs at least one mode");
    Tiler *tiler = NEW(ctx, Tiler);
    *tiler = (Tiler){.count = count, .modes = NEW_ARRAY(ctx, const Tiler *, count)};
    for (int i = 0; i < count; i++) tiler->modes[i] = modes[i];
    return tiler;
}
