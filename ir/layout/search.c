// Questions about all of a layout's offsets. Its structure settles most; the rest are tried index by index.
#include "ir/layout/layout.h"
#include "ir/scalar/integer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum { SORTING_EFFORT = 16 }; // for each offset

// Of some leaf that moves by `stride`, or 1.
static int64_t extent_at_stride(const Layout *layout, int64_t stride) {
    int64_t extent = !layout->rank && layout->stride == stride ? layout->extent : 1;
    for (int i = 0; i < layout->rank && extent == 1; i++) extent = extent_at_stride(layout->modes[i], stride);
    return extent;
}

// Whether some of its leaves count from 0 to size - 1 with no gap.
static bool fills(const Layout *layout, int64_t size) {
    int64_t end = 1;
    for (int64_t extent; (extent = extent_at_stride(layout, end)) > 1;) end *= extent;
    return end == size;
}

static int64_t cosize_bound(const Layout *layout) {
    return round_up_to(layout_reach(layout) + 1, swizzle_period(layout->swizzle));
}

static bool cosize_needs_search(const Layout *layout) {
    return layout->swizzle && layout_size(layout) <= LAYOUT_MAX_SEARCH && !fills(layout, cosize_bound(layout));
}

int64_t layout_cosize(Context *ctx, const Layout *layout) {
    if (!cosize_needs_search(layout)) return cosize_bound(layout);
    layout_count_visits(ctx, layout, layout_size(layout));
    int64_t largest = 0;
    for (int64_t i = 0; i < layout_size(layout); i++) largest = larger(largest, layout_at(layout, i));
    return largest + 1;
}

static void require_searchable(Context *ctx, const Layout *layout) {
    if (layout_size(layout) > LAYOUT_MAX_SEARCH)
        fail(ctx, "%s has %" PRId64 " indices, and at most %d can be gone through one by one", layout_text(ctx, layout),
             layout_size(layout), LAYOUT_MAX_SEARCH);
}

int64_t *layout_values(Context *ctx, const Layout *layout) {
    require_searchable(ctx, layout);
    layout_count_visits(ctx, layout, layout_size(layout));
    int64_t *values = NEW_ARRAY(ctx, int64_t, layout_size(layout));
    for (int64_t i = 0; i < layout_size(layout); i++) values[i] = layout_at(layout, i);
    return values;
}

// Swizzles are linear in the bits of an offset, so single bits decide.
static bool swizzles_equal(const Swizzle *a, const Swizzle *b) {
    for (int bit = 0; a != b && bit < LAYOUT_SIZE_BITS; bit++)
        if (swizzle_apply(a, INT64_C(1) << bit) != swizzle_apply(b, INT64_C(1) << bit)) return false;
    return true;
}

bool layout_equal(Context *ctx, const Layout *a, const Layout *b) {
    if (layout_size(a) != layout_size(b)) return false;
    if (swizzles_equal(a->swizzle, b->swizzle) && swizzles_equal(a->index_swizzle, b->index_swizzle)) {
        Leaves left = layout_merged_leaves(ctx, a), right = layout_merged_leaves(ctx, b);
        if (left.count != right.count) return false;
        for (int i = 0; i < left.count; i++)
            if (left.items[i].extent != right.items[i].extent || left.items[i].stride != right.items[i].stride)
                return false;
        return true;
    }
    int64_t agreed = 0, end = smaller(layout_size(a), LAYOUT_MAX_SEARCH);
    while (agreed < end && layout_at(a, agreed) == layout_at(b, agreed)) agreed++;
    layout_count_visits(ctx, a, agreed);
    layout_count_visits(ctx, b, agreed);
    if (agreed == end) require_searchable(ctx, a);
    return agreed == end;
}

// Whether each stride is beyond what all smaller strides reach together, which rules out a clash.
static bool strides_are_apart(Leaves leaves) {
    FOR_EACH (leaf, leaves) {
        int64_t below = 0;
        FOR_EACH (other, leaves)
            if (other != leaf && llabs(other->stride) <= llabs(leaf->stride))
                below += (other->extent - 1) * llabs(other->stride);
        if (llabs(leaf->stride) <= below) return false;
    }
    return true;
}

// Finds a clash that one leaf or two make by themselves.
static bool find_simple_clash(Leaves leaves, int64_t clash[2]) {
    int64_t step = 1;
    for (const Leaf *leaf = leaves.items; leaf < leaves.items + leaves.count; step *= leaf++->extent) {
        clash[0] = 0;
        clash[1] = step;
        if (leaf->stride == 0) return true;
        int64_t other_step = 1;
        for (const Leaf *other = leaves.items; other < leaf; other_step *= other++->extent) {
            int64_t divisor = common_divisor(leaf->stride, other->stride);
            assert(divisor > 0);
            int64_t along_leaf = llabs(other->stride) / divisor, along_other = llabs(leaf->stride) / divisor;
            if (along_leaf >= leaf->extent || along_other >= other->extent) continue;
            bool opposed = (leaf->stride < 0) != (other->stride < 0);
            clash[0] = opposed ? 0 : along_other * other_step;
            clash[1] = along_leaf * step + (opposed ? along_other * other_step : 0);
            return true;
        }
    }
    return false;
}

static int compare_offsets(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static bool search_for_clash(Context *ctx, const Layout *layout, int64_t clash[2]) {
    int64_t *values = layout_values(ctx, layout);
    ctx->effort += SORTING_EFFORT * layout_size(layout);
    qsort(values, (size_t)layout_size(layout), sizeof *values, compare_offsets);
    for (int64_t i = 1; i < layout_size(layout); i++) {
        if (values[i] != values[i - 1]) continue;
        for (int64_t index = 0, found = 0; found < 2; index++)
            if (layout_at(layout, index) == values[i]) clash[found++] = index;
        return true;
    }
    return false;
}

bool layout_is_injective(Context *ctx, const Layout *layout, int64_t clash[2]) {
    Leaves leaves = layout_merged_leaves(ctx, layout);
    int64_t found[2] = {0};
    if (strides_are_apart(leaves)) return true;
    if (!find_simple_clash(leaves, found) && !search_for_clash(ctx, layout_unswizzled(ctx, layout), found)) return true;
    for (int i = 0; clash && i < 2; i++)
        clash[i] = swizzle_apply(swizzle_inverse(ctx, layout->index_swizzle), found[i]);
    return false;
}

bool layout_is_bijective(Context *ctx, const Layout *layout) {
    return !layout_has_negative_offsets(layout) && layout_cosize(ctx, layout) == layout_size(layout) &&
           layout_is_injective(ctx, layout, NULL);
}
