// Sends a store from registers through shared memory if it would write only parts of its sectors or cache lines, as an
// accumulator does, and if the kernel has the room to spare at that point. Needs the register layouts.
#include "ir/passes/pass.h"
#include "ir/plan/lifetime.h"
#include "ir/plan/spread.h"
#include "ir/plan/traffic.h"

enum { LEAST_STAGED_BYTES = 2048, FREE_BYTES = 32 * 1024 };

typedef struct Room {
    Lifetimes lifetimes;
    int64_t peak; // -1 until it is needed
} Room;

static int64_t bytes_live_with(const Lifetimes *lifetimes, const Lifetime *moment) {
    int64_t bytes = 0;
    FOR_EACH (life, *lifetimes)
        if (lifetimes_overlap(life, moment))
            bytes += smaller(shared_stage_bytes(life->tile), INT32_MAX) * larger(life->tile->stages, 1);
    return bytes;
}

static bool has_room(Build *build, Room *room, const Stmt *store, int64_t bytes) {
    if (room->peak < 0) {
        room->peak = FREE_BYTES;
        FOR_EACH (life, room->lifetimes)
            room->peak = larger(
                room->peak, bytes_live_with(&room->lifetimes, &(Lifetime){NULL, life->first, life->first, life->role}));
    }
    const Team *team = store->team;
    Lifetime moment = {NULL, store->position, store->position, team == build->block ? NULL : team};
    if (bytes_live_with(&room->lifetimes, &moment) + bytes > room->peak) return false;
    // Other roles run at the same time, so they cannot have this room too.
    if (moment.role) {
        moment.tile = tensor_new(build->kernel, SPACE_SHARED, TYPE_U8, 1, &bytes, store->span);
        moment.first = moment.last = 0;
        PUSH(build->ctx, room->lifetimes, moment);
    }
    return true;
}

static void stage_store(Rewriter *r, Stmt *stmt) {
    Build *build = r->build;
    if (stmt->kind != STMT_COPY || !in_registers(stmt->copy.source) ||
        stmt->copy.target->tensor->space != SPACE_GLOBAL || stmt->copy.pinned_atom || stmt->copy.pinned_layout ||
        stmt->copy.target->is_vectored || (view_uses(stmt->copy.target) & USES_ELEMENT)) {
        keep(r, stmt);
        return;
    }
    int bits = type_bits(stmt->copy.source->type), mode = view_contiguous_mode(build, stmt->copy.target);
    int64_t bytes = view_size(stmt->copy.source) * bits / 8;
    bool is_worth_it =
        bytes >= LEAST_STAGED_BYTES && mode >= 0 && stmt->copy.target->extents[mode]->value * bits >= SECTOR_BYTES * 8;
    if (is_worth_it) {
        const CopyPlan *plan = plan_aligned_copy(build, stmt);
        Traffic traffic = access_traffic(plan, plan->store, true);
        bool splits_sectors = traffic.bytes * 4 <= traffic.sectors * SECTOR_BYTES * 3;
        bool splits_lines = traffic.bytes * 4 <= traffic.lines * LINE_BYTES &&
                            stmt->copy.target->extents[mode]->value * bits >= LINE_BYTES * 8;
        is_worth_it = access_bits(plan->store) < VECTOR_BITS && (splits_sectors || splits_lines);
    }
    if (!is_worth_it || !has_room(build, r->user, stmt, bytes)) {
        keep(r, stmt);
        return;
    }
    r->purpose = "whole lines";
    Tensor *buffer = add_copy_of(r, stmt->copy.source, SPACE_SHARED, NULL);
    add_copy(r, whole(r, buffer), stmt->copy.target)->copy.thread_layout = spread_evenly(
        build->ctx, SHAPE(buffer), stmt->team->threads, (Vectorization){mode, VECTOR_BITS / bits}, NO_VECTORS);
}

void stage_stores(Build *build) {
    rewrite_kernel(build, stage_store, &(Room){shared_lifetimes(build), -1});
}
