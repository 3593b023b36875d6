// Happens-before, by vector clocks, so that a race is found whichever way the warps happen to be scheduled.
//
// An agent is something that touches memory in sequence: one stream of one warp, or the copies that complete on one
// mbarrier. Time is the warp's count of instructions at issue, or the mbarrier's phase. A clock says how far each agent
// is known to have finished. An asynchronous access counts as finished only once a wait has covered it.
#ifndef TL_SIM_ORDER_H
#define TL_SIM_ORDER_H

#include "sim/program.h"

typedef enum Stream {
    STREAM_PLAIN,
    STREAM_INIT,       // mbarrier.init
    STREAM_COPY,       // cp.async
    STREAM_BULK_READ,  // the shared side of a TMA store
    STREAM_BULK_WRITE, // its global side
    STREAM_WGMMA,
    STREAM_WAIT,         // waits on an mbarrier's parity, and additions to its counts
    STREAM_TENSOR_READ,  // tcgen05.ld
    STREAM_TENSOR_WRITE, // tcgen05.st
    STREAM_TCGEN,        // tcgen05.mma and tcgen05.cp
    STREAM_TCGEN_ISSUE,  // their issue, as against their completion
    WARP_STREAMS,
    STREAM_TMA_LOAD = WARP_STREAMS,
    STREAM_REMOTE_STORE, // st.async
} Stream;

static inline bool sim_is_synchronous(Stream stream) {
    return stream == STREAM_PLAIN || stream == STREAM_INIT;
}

typedef enum AccessKind {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ECHO,   // a write of the value that was already there
    ACCESS_UPDATE, // an atomic or a strong store
    ACCESS_POLL,   // a strong load
} AccessKind;

typedef struct Access {
    uint32_t time; // 0 if there is none
    uint32_t cluster, instruction, lanes;
    unsigned agent : 16, warp : 9, kind : 3, stream : 4;
} Access;

// Every lane is finished through `all`, every lane's reads through `reads`, and `lanes` through `some`. Joining two
// sets of lanes takes the later time for both, which may hide a race but never invents one.
typedef struct Progress {
    uint32_t all, reads, some, lanes;
} Progress;

// What has finished, and what had finished before a fence.proxy.async on each space.
typedef enum Layer { LAYER_FINISHED, LAYER_FENCED_SHARED, LAYER_FENCED_GLOBAL, LAYERS } Layer;

typedef struct Knowledge {
    Progress layers[LAYERS];
} Knowledge;

typedef struct Clock {
    Knowledge *agents;
    uint32_t count;
} Clock;

enum { GROUP_HISTORY = 32 };

typedef struct Groups {
    uint32_t count[WARP_LANES];
    uint32_t times[GROUP_HISTORY][WARP_LANES]; // of the latest commits
    uint64_t products[GROUP_HISTORY];          // the warp's `product_digest` at each
} Groups;

// Others learn of a warp's waits for tensor memory only after a tcgen05.fence::before_thread_sync.
typedef struct TensorOrder {
    uint32_t reads_waited, writes_waited;
    Clock fenced, fenced_by_some; // what all lanes, and `some_lanes`, knew at a tcgen05.fence::after_thread_sync
    uint32_t some_lanes;
} TensorOrder;

typedef struct WarpOrder {
    Clock common;   // what every lane knows
    Clock informed; // what `informed_lanes` know, which is more
    uint32_t informed_lanes;
    uint32_t converged_at;                     // the latest instruction that the lanes ran together
    uint32_t agents[WARP_STREAMS];             // 0 until the stream is used
    uint32_t waited[WARP_STREAMS][WARP_LANES]; // how far each lane has waited for its own accesses
    Groups *groups[WARP_STREAMS];
    uint64_t product_digest;         // of every wgmma so far, and its descriptors
    Clock at_fence, at_device_fence; // what a relaxed operation releases
    uint32_t device_fenced_lanes;
    uint32_t init_fence_time;        // of the latest fence.mbarrier_init
    Clock observed, observed_nearby; // what the next fence acquires: from atomics, and from mbarriers
    TensorOrder tensor;
} WarpOrder;

typedef struct Warp Warp;

uint32_t sim_new_agent(Machine *machine);
Access sim_access_now(Machine *machine, Stream stream, AccessKind kind); // by the running warp

void sim_join(Pool *pool, Clock *into, const Clock *from);
void sim_learn(Pool *pool, Clock *into, uint32_t agent, Progress progress);
void sim_forget(Clock *clock);
bool sim_clock_covers(const Clock *clock, Layer layer, const Access *access);

// A release adds what these lanes of the running warp know and have done to a clock; an acquire teaches it to lanes.
void sim_release(Machine *machine, uint32_t lanes, Clock *into);
void sim_release_stream(Machine *machine, Stream stream, uint32_t lanes, Clock *into); // only what they did in it
void sim_release_as_ordered(Machine *machine, uint32_t lanes, Clock *into); // less, if the instruction is .relaxed
void sim_release_reads_to_tma(Machine *machine, Clock *into);               // as a proxy fence would
Clock *sim_known_by(Machine *machine, uint32_t lanes); // a release into a clock that lasts until the next call
void sim_acquire(Machine *machine, Warp *warp, uint32_t lanes, const Clock *from);

// tensor_order.c: a tcgen05.fence::before_thread_sync, which a commit implies.
void sim_fence_before_sync(Machine *machine, uint32_t lanes);

// Whether an earlier access is ordered before what the running lane does now, and whether a proxy fence lies between.
bool sim_is_ordered(const Machine *machine, const Access *earlier);
bool sim_is_fenced(const Machine *machine, Layer layer, const Access *earlier);

// Ordering through atomics on global memory, which alone reaches from one cluster to another (atomic.c).
void sim_synchronize_at(Machine *machine, uint64_t address, bool reads, bool writes);
void sim_note_poll(Machine *machine, uint64_t address, uint64_t value); // reports a wait that cannot end
bool sim_is_published(const Machine *machine, const Clock *view, Layer layer, const Access *earlier);
bool sim_has_published(const Machine *machine, uint32_t cluster);

#endif
