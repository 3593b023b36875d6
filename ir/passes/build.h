// One entry of a kernel on its way through the passes, and what they decide for each statement.
#ifndef TL_IR_PASSES_BUILD_H
#define TL_IR_PASSES_BUILD_H

#include "ir/passes/explain.h"
#include "ir/scalar/integer.h"
#include "ir/thread.h"

enum { WORD_BITS = 32, MBARRIER_BYTES = 8, SECTOR_BYTES = 32, LINE_BYTES = 128, BANK_ROW_BYTES = 128 };
enum { HARDWARE_BARRIERS = 16 };

// The threads that run a statement: the block's, or a role's.
typedef struct Team {
    int first_warp, threads;
    int barrier;         // the number of its hardware barrier
    int registers;       // for each thread, if the role changes that
    bool hands_over;     // it uses a tensor that is handed over
    Expr *warp, *thread; // counted from its first
} Team;

// The kinds of asynchronous operation. Each completes in groups, in order.
typedef enum Channel { CHANNEL_COPY, CHANNEL_MMA, CHANNEL_STORE, CHANNEL_COUNT, CHANNEL_NONE = CHANNEL_COUNT } Channel;

typedef VEC(Pipe *) Pipes;

// What must happen at one point, in this order. Zeroed, it is nothing.
typedef struct Sync {
    bool commit;               // closes a group of cp.async
    bool waits[CHANNEL_COUNT]; // for all but the newest `pending` groups
    int pending[CHANNEL_COUNT];
    bool stores_land;         // TMA stores must have written, and not only read
    Pipes releases;           // whose held stage no wgmma reads any more
    bool fence, global_fence; // between ordinary accesses and TMA or wgmma
    bool barrier;
    const char *reason;
} Sync;

// Mutable choices for a statement. Which fields count depends on its kind.
typedef struct Choices {
    const Team *team;
    Sync before;
    int time; // its place in source order, as of the last shared_lifetimes

    const Layout *layout;        // COPY between memories: who moves what
    const struct CopyPlan *plan; // COPY with a side in memory
    struct Move *move;           // COPY between registers
    bool prefetches;             // COPY into a loop's ring
    int part, parts;             // which share of its instructions this statement issues; parts is 0 for all
    bool opens_product;          // COPY of the first fragments of an mma
    const char *purpose;         // why a pass added it, for `explain`
    const char *why_not;         // COPY: by TMA; MMA: by wgmma

    const struct Descriptors *descriptors[2]; // MMA by wgmma: of A, unless it is in registers, and of B
    bool is_pinned;                           // MMA

    Sync closing;       // FOR, PUT, TAKE and ROLE: after the body
    bool awaits_copies; // PUT: cp.async is still filling the stage at the end
    bool defers;        // TAKE: a wgmma still reads the stage at the end
    Pipes starving;     // PUT, TAKE and SKIP: what it waits for may need the stages of these that this role holds
    Expr *stage, *later_stage; // FOR with rings, and its AHEADs: the VAR that counts the stage; AHEAD: its value there
    struct Pendings *around;   // FOR: what may be unfinished at its head
} Choices;

typedef struct PipePlan {
    int putting_teams, putting_warps, taking_warps;
    const Team *loader;     // the only team that puts, if TMA fills the pipe for it
    bool putter_hands_over; // so a release must order global memory too
    bool is_implied;        // by stages(n)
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
    bool target_is_named;        // by the user
    const struct Build *aligned; // NULL in the aligned entry; in the general one, the finished aligned one
    const Team *block;
    Expr *lane;
    Expr *when; // what the aligned entry relies on
    VEC(const Tensor *) relied_on;
    VEC(const struct CopyPlan *) plans; // so that copies of one statement share one
    MapRequests maps;
    Sync closing;               // after the last statement
    bool awaits[CHANNEL_COUNT]; // anywhere; if not, that channel needs no groups
    int comparisons;            // of views, so far
    bool has_products;
    int mbarriers;
    int64_t mbarrier_base, shared_bytes;
    int registers; // for each thread at launch, if roles change that
} Build;

// ---- The passes, in order. Each says in its file what it needs and leaves.
void drop_guarded_edges(Build *build);
void prepare(Build *build);
void add_rings(Build *build);
void choose_products(Build *build);
void pipeline_loops(Build *build);
void pad_tiles(Build *build);
void infer_register_layouts(Build *build);
void insert_conversions(Build *build);
void balance_registers(Build *build);
void stage_stores(Build *build);
void infer_shared_layouts(Build *build);
void plan_copies(Build *build);
void allocate_shared(Build *build);
void place_barriers(Build *build);
Code lower_entry(Build *build);
void explain_entry(Build *build, Explanation *explanation);

bool commits_group(const Stmt *stmt, Channel channel);

static inline int cluster_size(const Kernel *kernel) {
    return (int)(larger(kernel->cluster[0], 1) * larger(kernel->cluster[1], 1) * larger(kernel->cluster[2], 1));
}
// What a kernel may not exceed. Where the user named no target, the loader holds the kernel against the GPU at hand.
static inline Target binding_limits(const Build *build) {
    return build->target_is_named ? *build->target : target_ceiling();
}
// For each thread.
enum { MAX_REGISTERS = 248, REGISTER_STEP = 8 };
static inline int registers_at_launch(const Build *build) {
    const Kernel *kernel = build->kernel;
    int64_t share = build->target->sm_registers / (kernel->threads * larger(kernel->blocks_per_sm, 1));
    return (int)smaller(share / REGISTER_STEP * REGISTER_STEP, MAX_REGISTERS);
}
static inline bool is_wgmma(const Stmt *stmt) {
    return stmt->kind == STMT_MMA && stmt->mma->atom->kind == MMA_WGMMA;
}
static inline bool in_registers(const View *view) {
    return view->tensor->space == SPACE_REGISTER;
}

#endif
