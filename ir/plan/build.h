// One variant of a kernel on its way through the passes: its tile IR, what it may assume of its arguments, and what has
// been decided for it as a whole.
#ifndef TL_IR_PLAN_BUILD_H
#define TL_IR_PLAN_BUILD_H

#include "ir/scalar/integer.h"
#include "ir/thread/thread.h"
#include "ir/tile/walk.h"

typedef struct PipePlan {
    int putting_teams, putting_warps, taking_warps;
    const Team *loader;     // the only team that puts, if TMA fills the pipe for it
    bool putter_hands_over; // so a release must order global memory too
    bool is_solo;           // every put is only TMA, which one thread issues
    bool multicasts;        // so a stage is free only when it is in the whole cluster
    bool may_miss_blocks;   // some put may send no bytes to some block of the cluster
    bool has_async_uses;    // wgmma or TMA reads it
    bool has_tma_loads;     // which could overtake a taker's reads
    bool takers_fence;      // since cp.async fills it after its putters have moved on
    int first_mbarrier;     // the full ones, then the empty ones
} PipePlan;

typedef struct Build {
    Context *ctx;
    Exprs *x;
    Kernel *kernel;
    const Target *target;
    bool target_is_named; // by the user

    // The aligned variant may assume that global tensors are aligned, and gathers what it relies on in `when`. The
    // general variant takes any arguments. It is built second, and follows the aligned one where it can.
    bool is_general;
    const struct Build *aligned_twin; // of a general variant, finished
    Expr *when;
    VEC(const Tensor *) relied_on;

    Team *block;                         // prepare: all of the block's threads
    Expr *lane;                          // prepare
    int registers;                       // prepare: for each thread at launch, if roles change that
    bool has_products;                   // products
    MapRequests maps;                    // copies
    int mbarriers;                       // copies
    int64_t mbarrier_base, shared_bytes; // allocate
    Sync closing;                        // barriers: after the last statement
    bool awaits[CHANNEL_COUNT];          // barriers: anywhere; if not, that channel needs no groups

    // What the planners remember, to save time.
    VEC(struct Share *) shares;         // by register tile
    VEC(const struct CopyPlan *) plans; // so that copies of one statement share one
    VEC(ExprList) loop_variables;       // by the position of a loop: those that it sets
    int comparisons;                    // of views, which are limited
} Build;

// What a kernel may not exceed. Where the user named no target, the loader holds the kernel against the GPU at hand.
static inline Target binding_limits(const Build *build) {
    return build->target_is_named ? *build->target : target_ceiling();
}
// For each thread.
static inline int registers_at_launch(const Build *build) {
    const Kernel *kernel = build->kernel;
    int64_t share = build->target->sm_registers / (kernel->threads * larger(kernel->blocks_per_sm, 1));
    return (int)smaller(share / REGISTER_STEP * REGISTER_STEP, MAX_REGISTERS);
}

#endif
