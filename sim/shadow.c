// The race detector. Shared memory and writable global memory have a shadow that holds, for each piece, the last write
// and the accesses since. A 16-byte chunk is one cell until a narrower access splits it, so wide accesses stay cheap.
#include "sim/memory.h"

#include <assert.h>
#include <string.h>

enum { CHUNK_SHIFT = 4, CHUNK_BYTES = 1 << CHUNK_SHIFT, PAGE_BYTES = 4096 };

typedef struct Link {
    Access access;
    uint16_t overwritten; // in a chunk's lists: a bit for each byte that it no longer concerns
    struct Link *next;
} Link;

// The lists have the newest access first.
typedef struct Cell {
    Access write;
    Link *reads; // and echoes
    Link *updates;
} Cell;

typedef struct Chunk {
    Cell *cells;
    Link *reads;      // of all its bytes at once, which the cells leave out
    Link *superseded; // the accesses to each byte's previous value
    uint8_t count, capacity;
} Chunk;

// One access to one cell.
typedef struct Visit {
    Machine *machine;
    const Place *place;
    const Access *access;
    Links *links;
    const uint8_t *data;
    uint32_t start, size; // of the cell, within the place
    Chunk *chunk;
    uint16_t bytes; // the cell's, as bits of the chunk
} Visit;

Chunk *sim_new_shadow(Pool *pool, size_t bytes) {
    return sim_allocate(pool, (bytes + CHUNK_BYTES - 1) / CHUNK_BYTES, sizeof(Chunk));
}

static Link *new_link(Links *links, const Access *access, Link *next) {
    Link *link = links->free;
    if (link)
        links->free = link->next;
    else
        link = sim_allocate(links->pool, 1, sizeof *link);
    *link = (Link){.access = *access, .next = next};
    return link;
}

static void drop_link(Links *links, Link **place) {
    Link *link = *place;
    *place = link->next;
    link->next = links->free;
    links->free = link;
}

static Link *copy_list(Links *links, const Link *list) {
    Link *copy = NULL;
    for (Link **end = &copy; list; list = list->next, end = &(*end)->next) *end = new_link(links, &list->access, NULL);
    return copy;
}

static void split(Links *links, Chunk *chunk, int count) {
    const Cell *old = chunk->cells;
    if (count > chunk->capacity) {
        chunk->cells = sim_allocate(links->pool, (size_t)count, sizeof(Cell));
        chunk->capacity = (uint8_t)count;
    }
    for (int i = count - 1; i >= 0 && chunk->count; i--) {
        int parts = count / chunk->count;
        Cell cell = old[i / parts];
        if (i % parts) cell = (Cell){cell.write, copy_list(links, cell.reads), copy_list(links, cell.updates)};
        chunk->cells[i] = cell;
    }
    chunk->count = (uint8_t)count;
}

static _Noreturn void report(const Visit *visit, const Access *other, const char *problem, const char *relation,
                             const char *note) {
    static const char *const kinds[] = {[ACCESS_READ] = "read",
                                        [ACCESS_WRITE] = "write",
                                        [ACCESS_ECHO] = "write",
                                        [ACCESS_UPDATE] = "atomic update",
                                        [ACCESS_POLL] = "read"};
    const Place *place = visit->place;
    sim_fault_with(visit->machine, other, note, "%s: this %s of byte %zu of %s %s %s", problem,
                   kinds[visit->access->kind], sim_place_offset(place) + visit->start, sim_place_name(place), relation,
                   kinds[other->kind]);
}

static _Noreturn void report_race(const Visit *visit, const Access *other) {
    static const char *const notes[] = {
        [STREAM_PLAIN] = "no barrier lies between it and this access",
        [STREAM_INIT] = "no barrier lies between it and this access",
        [STREAM_COPY] = "this cp.async may still be in flight: a wait, or a barrier after the wait, is missing",
        [STREAM_BULK_READ] = "this TMA store may still be reading: a wait, or a barrier after the wait, is missing",
        [STREAM_BULK_WRITE] =
            "this TMA store may still be writing: a wait without .read, or a barrier after it, is missing",
        [STREAM_WGMMA] = "this wgmma may still be reading: a wait, or a barrier after the wait, is missing",
        [STREAM_TCGEN] = "this may still be reading: a tcgen05.commit, or a wait on its mbarrier, is missing",
        [STREAM_TMA_LOAD] = "this TMA load may still be in flight: a wait on its mbarrier is missing",
        [STREAM_REMOTE_STORE] = "this st.async may still be in flight: a wait on its mbarrier is missing"};
    const Machine *machine = visit->machine;
    bool is_foreign = other->cluster != machine->cluster.number;
    Access culprit = *other;
    if (other->warp == machine->warp->index && other->lanes & ~visit->access->lanes && other->lanes != ALL_LANES)
        culprit.lanes &= ~visit->access->lanes;
    report(visit, &culprit, "race", "is not ordered with another",
           is_foreign ? "it is in another block, and no chain of fences and atomics lies between"
                      : notes[other->stream]);
}

static void require_order(const Visit *visit, const Link *list) {
    for (; list; list = list->next)
        if (visit->bytes & ~list->overwritten && !sim_is_ordered(visit->machine, &list->access))
            report_race(visit, &list->access);
}

static bool uses_async_proxy(const Access *access) {
    return !sim_is_synchronous(access->stream) && access->stream != STREAM_COPY &&
           access->stream != STREAM_REMOTE_STORE;
}

// wgmma, tcgen05 and TMA go through the async proxy, which needs a fence to come after what threads did.
static bool lacks_fence(const Visit *visit, const Access *write) {
    return uses_async_proxy(visit->access) && !uses_async_proxy(write) &&
           !sim_is_fenced(visit->machine, visit->place->block ? LAYER_FENCED_SHARED : LAYER_FENCED_GLOBAL, write);
}

static _Noreturn void report_fence(const Visit *visit, const Access *write) {
    report(visit, write, "missing fence.proxy.async", "goes through the async proxy, and may overtake an earlier",
           "no proxy fence follows this");
}

static void require_fence(const Visit *visit, const Link *list) {
    for (; list; list = list->next)
        if (visit->bytes & ~list->overwritten && lacks_fence(visit, &list->access)) report_fence(visit, &list->access);
}

// Of several writes of one value, a reader needs to see only one.
static void require_written(const Visit *visit, const Cell *cell) {
    if (!cell->write.time) {
        // Part of a byte is stored by clearing its bits and then setting some.
        bool clears =
            visit->access->kind == ACCESS_UPDATE && visit->machine->form->combine == OP_AND && visit->place->size == 1;
        if (visit->place->block && !clears && !cell->updates)
            sim_defer_fault(visit->machine, "read of byte %u of shared memory, which nothing has written",
                            visit->place->offset + visit->start);
        return;
    }
    bool is_ordered = sim_is_ordered(visit->machine, &cell->write);
    if (is_ordered && !lacks_fence(visit, &cell->write)) return;
    for (const Link *link = cell->reads; link; link = link->next) {
        Access echo = link->access;
        for (uint32_t rest = echo.kind == ACCESS_ECHO ? echo.lanes : 0; rest; rest &= rest - 1) {
            echo.lanes = 1U << sim_first_lane(rest);
            if (sim_is_ordered(visit->machine, &echo) && !lacks_fence(visit, &echo)) return;
        }
    }
    if (is_ordered) report_fence(visit, &cell->write);
    report_race(visit, &cell->write);
}

// Adds an access to a list, in place of the same lanes' earlier ones.
static void remember(const Visit *visit, Link **list, const Access *access) {
    const Link *head = *list;
    // Nothing can be ordered after a cluster that published nothing, so its access stands for all later ones.
    if (head && head->access.cluster != access->cluster && !sim_has_published(visit->machine, head->access.cluster))
        return;
    bool is_added = false;
    for (Link **place = list; *place && (*place)->access.cluster == access->cluster;) {
        Access *old = &(*place)->access;
        if (old->agent == access->agent && old->kind == access->kind) {
            if (access->lanes == ALL_LANES && old->lanes == ALL_LANES) {
                **place = (Link){.access = *access, .next = (*place)->next};
                return;
            }
            if (old->time == access->time) {
                (*place)->overwritten = 0;
                old->lanes |= access->lanes;
                is_added = true;
            } else if (!(old->lanes &= ~access->lanes)) {
                drop_link(visit->links, place);
                continue;
            }
        }
        place = &(*place)->next;
    }
    if (!is_added) *list = new_link(visit->links, access, *list);
}

static void overwrite(const Visit *visit, Link **list) {
    while (*list) {
        if (((*list)->overwritten |= visit->bytes) == UINT16_MAX)
            drop_link(visit->links, list);
        else
            list = &(*list)->next;
    }
}

static void keep_superseded(const Visit *visit, const Link *list) {
    for (Chunk *chunk = visit->chunk; list; list = list->next) {
        if (!(visit->bytes & ~list->overwritten)) continue;
        chunk->superseded = new_link(visit->links, &list->access, chunk->superseded);
        chunk->superseded->overwritten = (uint16_t)~visit->bytes;
    }
}

// An echo of this write could come first on a GPU, so it too must follow the accesses to the old value.
static void supersede(const Visit *visit, const Cell *cell) {
    overwrite(visit, &visit->chunk->superseded);
    if (cell->write.time) keep_superseded(visit, &(Link){.access = cell->write});
    keep_superseded(visit, cell->reads);
    keep_superseded(visit, cell->updates);
    keep_superseded(visit, visit->chunk->reads);
}

static bool is_in_place(const Place *place) {
    return !place->block && place->buffer && place->buffer->is_in_place;
}

// Returns false if the write only repeats one that it is not ordered with.
static bool visit_write(const Visit *visit, Cell *cell) {
    const Access *rival = cell->write.time && !sim_is_ordered(visit->machine, &cell->write) ? &cell->write : NULL;
    const Access *reader = NULL;
    for (const Link *link = cell->reads; link && !rival; link = link->next)
        if (!sim_is_ordered(visit->machine, &link->access))
            *(link->access.kind == ACCESS_ECHO ? &rival : &reader) = &link->access;
    require_order(visit, cell->updates);
    assert(visit->data); // a write has data
    bool changes = memcmp(visit->place->bytes + visit->start, visit->data + visit->start, visit->size) != 0;
    if (rival) {
        if (changes || is_in_place(visit->place)) report_race(visit, rival);
        require_order(visit, visit->chunk->superseded);
        Access echo = *visit->access;
        echo.kind = ACCESS_ECHO;
        remember(visit, &cell->reads, &echo);
        return false;
    }
    if (reader) report_race(visit, reader);
    if (cell->write.time && lacks_fence(visit, &cell->write)) report_fence(visit, &cell->write);
    require_fence(visit, cell->updates);
    require_order(visit, visit->chunk->reads);
    if (visit->access->stream == STREAM_TMA_LOAD) {
        require_fence(visit, cell->reads);
        require_fence(visit, visit->chunk->reads);
    }
    if (changes) supersede(visit, cell);
    overwrite(visit, &visit->chunk->reads);
    while (cell->reads) drop_link(visit->links, &cell->reads);
    while (cell->updates) drop_link(visit->links, &cell->updates);
    cell->write = *visit->access;
    return true;
}

static void visit_other(const Visit *visit, Cell *cell, bool covers_chunk) {
    require_written(visit, cell);
    if (visit->machine->form->non_coherent && (cell->write.time || cell->updates))
        report(visit, cell->updates ? &cell->updates->access : &cell->write, "stale ld.global.nc",
               "goes through a cache that may miss an earlier", "the same launch writes it here");
    if (visit->access->kind == ACCESS_READ) {
        require_order(visit, cell->updates);
        require_fence(visit, cell->updates);
        if (!covers_chunk) remember(visit, &cell->reads, visit->access);
    } else if (visit->access->kind == ACCESS_UPDATE) {
        require_order(visit, cell->reads);
        require_order(visit, visit->chunk->reads);
        remember(visit, &cell->updates, visit->access);
    }
}

// Visits `size` bytes from `offset` in a chunk, and moves the visit's start past them.
static void visit_chunk(Visit *visit, Chunk *chunk, uint32_t offset, uint32_t size) {
    int count = CHUNK_BYTES >> __builtin_ctz(offset | size);
    if (count > chunk->count) split(visit->links, chunk, count);
    int shift = CHUNK_SHIFT - __builtin_ctz(chunk->count);
    visit->size = 1U << shift;
    visit->chunk = chunk;
    bool is_replaced = visit->access->kind == ACCESS_WRITE;
    for (uint32_t i = offset >> shift; i < (offset + size) >> shift; i++, visit->start += visit->size) {
        visit->bytes = (uint16_t)(((1U << visit->size) - 1) << (i << shift));
        if (visit->access->kind == ACCESS_WRITE)
            is_replaced &= visit_write(visit, &chunk->cells[i]);
        else
            visit_other(visit, &chunk->cells[i], size == CHUNK_BYTES);
    }
    if (visit->access->kind == ACCESS_READ && size == CHUNK_BYTES) remember(visit, &chunk->reads, visit->access);
    if (is_replaced && size == CHUNK_BYTES) chunk->count = 1;
}

static Chunk *global_chunk(Machine *machine, uint64_t address) {
    Key key = {.number = address / PAGE_BYTES};
    if (!machine->last_page || key.number != machine->last_page_number) {
        machine->last_page_number = key.number;
        machine->last_page = sim_find(&machine->pages, key);
        if (!machine->last_page) {
            machine->last_page = sim_new_shadow(&machine->launch_pool, PAGE_BYTES);
            sim_insert(&machine->launch_pool, &machine->pages, key, machine->last_page);
        }
    }
    return &machine->last_page[address % PAGE_BYTES / CHUNK_BYTES];
}

void sim_touch(Machine *machine, const Place *place, const Access *access, const void *data) {
    Block *block = place->block;
    if (data) sim_check_scatter(machine, place);
    if (!data && is_in_place(place)) return;
    if (!machine->launch->values_only && (block || (place->buffer && place->buffer->writable))) {
        Links *links = block ? &machine->cluster.links : &machine->global_links;
        Visit visit = {.machine = machine, .place = place, .access = access, .links = links, .data = data};
        while (visit.start < place->size) {
            uint64_t address = (block ? place->offset : (uintptr_t)place->bytes) + visit.start;
            uint32_t offset = address % CHUNK_BYTES, size = place->size - visit.start;
            if (size > CHUNK_BYTES - offset) size = CHUNK_BYTES - offset;
            visit_chunk(&visit, block ? &block->shadow[address / CHUNK_BYTES] : global_chunk(machine, address), offset,
                        size);
        }
        if (block && block != machine->warp->block) sim_oblige(machine, block, access);
    }
    if (data) memcpy(place->bytes, data, place->size);
}
