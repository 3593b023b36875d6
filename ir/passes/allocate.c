// Places the shared tiles and the mbarriers. Tiles that are never needed at once share memory; the barrier pass, which
// comes next, orders their uses.
#include "ir/passes/lifetime.h"

enum { TILE_ALIGNMENT = 128, MAX_ALIGNMENT = 1024, LISTED_TILES = 8 };

static int64_t shared_limit(Target target) {
    int kilobytes = target.sm < 80 ? 64 : target.sm == 86 || target.sm == 89 || target.sm >= 120 ? 99 : 227;
    return (int64_t)kilobytes * 1024;
}

// The hardware swizzles absolute addresses, so a tile starts where its pattern does.
static int64_t alignment_of(const Tensor *tile) {
    int64_t period = smaller(swizzle_period(tile->layout->swizzle), INT32_MAX) * type_bits(tile->type) / 8;
    return smaller(larger(period, TILE_ALIGNMENT), MAX_ALIGNMENT);
}

static int64_t total_bytes(const Tensor *tile) {
    return tile->stage_bytes * larger(tile->stages, 1);
}

static _Noreturn void refuse(Build *build, const Lifetimes *lifetimes, const Lifetime *last) {
    Context *ctx = build->ctx;
    report(ctx, build->kernel->span, "this kernel needs %lld bytes of shared memory, and sm_%d has at most %lld",
           (long long)build->shared_bytes, build->target.sm, (long long)shared_limit(build->target));
    int listed = 0;
    FOR_EACH (life, *lifetimes) {
        const Tensor *tile = life->tile;
        if (!lifetimes_overlap(life, last) || listed++ >= LISTED_TILES) continue;
        note(ctx, tile->span, "%s takes %lld bytes%s", name_of(tile), (long long)total_bytes(tile),
             tile->stages > 1 ? format(ctx, ", in %d stages of %lld", tile->stages, (long long)tile->stage_bytes) : "");
    }
    unwind(ctx);
}

void allocate_shared(Build *build) {
    Lifetimes lifetimes = shared_lifetimes(build);
    const Lifetime *highest = NULL;
    VEC(const Lifetime *) live = {0};
    FOR_EACH (life, lifetimes) {
        Tensor *tile = life->tile;
        int64_t alignment = alignment_of(tile);
        tile->stage_bytes = round_up_to(smaller(shared_stage_bytes(tile), INT64_C(1) << 50),
                                        tile->stages > 1 ? alignment : VECTOR_BITS / 8);
        live.count = 0;
        for (const Lifetime *other = lifetimes.items; other < life; other++)
            if (lifetimes_overlap(life, other)) PUSH(build->ctx, live, other);
        for (int i = 0; i < live.count && tile->base <= shared_limit(build->target); i++) {
            const Tensor *other = live.items[i]->tile;
            if (other->base >= tile->base + total_bytes(tile) || tile->base >= other->base + total_bytes(other))
                continue;
            tile->base = round_up_to(other->base + total_bytes(other), alignment);
            i = -1;
        }
        if (tile->base + total_bytes(tile) <= build->mbarrier_base) continue;
        build->mbarrier_base = tile->base + total_bytes(tile);
        highest = life;
    }
    build->shared_bytes = build->mbarrier_base + (int64_t)build->mbarriers * MBARRIER_BYTES;
    if (build->shared_bytes > shared_limit(build->target)) refuse(build, &lifetimes, highest);
}
