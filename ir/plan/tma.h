// Copies by the tensor memory accelerator: boxes of a global tensor, each dense in shared memory.
#ifndef TL_IR_PLAN_TMA_H
#define TL_IR_PLAN_TMA_H

#include "ir/plan/address.h"

enum { TMA_MAX_RANK = 5 };

typedef struct TmaPlan {
    const View *global, *shared;
    bool stores;
    MapRequest request;
    int map;                    // the request's number in the entry
    int rank;                   // of the map
    Expr *coords[TMA_MAX_RANK]; // in the map, in the view's COORDs
    Expr *offset;               // bytes into the stage, likewise
    Shape box;                  // by the view's modes
    int64_t bytes;              // of the whole view
    int own_mbarrier;           // of a load that is no part of a put: its number plus one
    Expr *launch_condition;     // what the map needs
    Expr *interior;             // where edges that the map does not know are out of reach

    // In a multicast, each of `sharers` blocks loads every sharers-th box along one mode for all of them.
    int sharers, shared_mode;
    Expr *turn, *block_mask;
} TmaPlan;

// NULL, with the reason in *why, if TMA cannot do this copy. The plan has no map yet.
TmaPlan *plan_tma(Build *build, const Stmt *copy, bool may_multicast, const char **why);
void request_map(Build *build, TmaPlan *plan);
int64_t tma_box_count(const TmaPlan *plan);

#endif
