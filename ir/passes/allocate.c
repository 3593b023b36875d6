// Places the shared tiles and the mbarriers. Tiles that are never needed at once share memory; the barrier pass, which
// comes next, orders their uses.
#include "ir/passes/pass.h"
#include "ir/plan/lifetime.h"

enum { TILE_ALIGNMENT = 128, MAX_ALIGNMENT = 1024, LISTED_TILES = 8, SMALL_BYTES = 1024, SPREAD_BUFFERS = 2 };

// The hardware swizzles absolute addresses, so a tile starts where its pattern does.
static int64_t alignment_of(const Tensor *tile) {
    int64_t period = smaller(swizzle_period(tile->layout->swizzle), INT32_MAX) * type_bits(tile->type) / 8;
    return smaller(larger(period, TILE_ALIGNMENT), MAX_ALIGNMENT);
}

static int64_t total_bytes(const Tensor *tile) {
    return tile->stage_bytes * larger(tile->stages, 1);
}

static _Noreturn void refuse(Build *build, const Lifetimes *lifetimes, const Lifetime *last, const Target *limits) {
    Context *ctx = build->ctx;
    report(ctx, build->kernel->span, "this kernel needs %lld bytes of shared memory, and on %s a block has at most %d",
           (long long)build->shared_bytes, limits->name, limits->block_shared_bytes);
    int listed = 0;
    FOR_EACH (life, *lifetimes) {
        const Tensor *tile = life->tile;
        if (!lifetimes_overlap(life, last) || listed++ >= LISTED_TILES) continue;
        note(ctx, tile->span, "%s takes %lld bytes%s", name_of(tile), (long long)total_bytes(tile),
             tile->stages > 1 ? format(ctx, ", in %d stages of %lld", tile->stages, (long long)tile->stage_bytes) : "");
    }
    unwind(ctx);
}

// Two small buffers, as of reductions across warps, need fewer barriers than one that is used twice.
static bool is_small(const Tensor *tile) {
    return !tile->name && total_bytes(tile) <= SMALL_BYTES;
}

// Puts each tile in the first gap that fits, apart from the last `spread` small ones. Returns the highest.
static const Lifetime *place_tiles(Build *build, const Lifetimes *lifetimes, int spread) {
    const Lifetime *highest = NULL, **by_base = NEW_ARRAY(build->ctx, const Lifetime *, lifetimes->count);
    int *small_number = NEW_ARRAY(build->ctx, int, lifetimes->count), smalls = 0;
    build->mbarrier_base = 0;
    for (int i = 0; i < lifetimes->count; i++) {
        const Lifetime *life = &lifetimes->items[i];
        Tensor *tile = life->tile;
        small_number[i] = is_small(tile) ? ++smalls : 0;
        tile->base = 0;
        for (int j = 0; j < i && by_base[j]->tile->base < tile->base + total_bytes(tile); j++) {
            int other = small_number[by_base[j] - lifetimes->items];
            if (lifetimes_overlap(life, by_base[j]) || (small_number[i] && other && smalls - other <= spread))
                tile->base = larger(tile->base, round_up_to(by_base[j]->tile->base + total_bytes(by_base[j]->tile),
                                                            alignment_of(tile)));
        }
        int at = i;
        for (; at && by_base[at - 1]->tile->base > tile->base; at--) by_base[at] = by_base[at - 1];
        by_base[at] = life;
        if (tile->base + total_bytes(tile) <= build->mbarrier_base) continue;
        build->mbarrier_base = tile->base + total_bytes(tile);
        highest = life;
    }
    build->shared_bytes = build->mbarrier_base + (int64_t)build->mbarriers * MBARRIER_BYTES;
    return highest;
}

void allocate_shared(Build *build) {
    Lifetimes lifetimes = shared_lifetimes(build);
    FOR_EACH (life, lifetimes) {
        Tensor *tile = life->tile;
        tile->stage_bytes = round_up_to(smaller(shared_stage_bytes(tile), INT64_C(1) << 40),
                                        tile->stages > 1 ? alignment_of(tile) : VECTOR_BITS / 8);
    }
    place_tiles(build, &lifetimes, SPREAD_BUFFERS);
    if (build->shared_bytes <= build->target->block_shared_bytes) return;
    const Lifetime *highest = place_tiles(build, &lifetimes, 0);
    Target limits = binding_limits(build);
    if (build->shared_bytes > limits.block_shared_bytes) refuse(build, &lifetimes, highest, &limits);
}
