// TMA: copies of a box between a tensor and shared memory. Loads fill what lies outside the tensor with zeros, and
// stores and reductions drop it. The data moves at once, since any access that could tell is a race. A bulk copy with
// no tensor map is a box of one row.
#include "runtime/tensor_map.h"
#include "sim/memory.h"

#include <string.h>

enum { PIECE_BYTES = 16, BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64, MAX_BOX = 256, MAX_BOX_BYTES = 256 * 1024 };

typedef struct Box {
    TensorMap map;
    int64_t corner[TENSOR_MAP_MAX_RANK];
    uint32_t row_bytes, bytes, alignment; // in shared memory
} Box;

// The rules of cuTensorMapEncodeTiled. It takes rows narrower than the swizzle too, but documents no layout for them.
static const char *problem_with(const TensorMap *map) {
    uint32_t width = map->element_bytes, swizzle = map->swizzle_bytes;
    if (width != 1 && width != 2 && width != 4 && width != 8) return "its elements must have 1, 2, 4 or 8 bytes";
    if (!map_has_arithmetic(map->arithmetic, width)) return "its elements have no such type";
    if (map->address % PIECE_BYTES) return "its address must be a multiple of 16";
    uint64_t bytes = width;
    for (uint32_t mode = 0; mode < map->rank; mode++) {
        if (!map->extents[mode] || map->extents[mode] > 1ULL << 32) return "its extents must be 1 to 2^32";
        if (!map->box[mode] || map->box[mode] > MAX_BOX) return "its box's extents must be 1 to 256";
        if (mode && (map->stride_bytes[mode - 1] % PIECE_BYTES || map->stride_bytes[mode - 1] >> 40))
            return "its strides must be multiples of 16 bytes, below 2^40";
        bytes *= map->box[mode];
    }
    if (bytes > MAX_BOX_BYTES) return "its box must fit in shared memory";
    if (map->box[0] * width % PIECE_BYTES) return "its box's rows must be a multiple of 16 bytes";
    if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128) return "its swizzle must be 32, 64 or 128 bytes";
    if (swizzle && map->box[0] * width != swizzle) return "its box's rows must be as wide as its swizzle";
    return NULL;
}

static Box read_row(Machine *machine, int operand) {
    uint32_t bytes = (uint32_t)sim_source(machine, 2)[machine->lane];
    uint64_t address = sim_address(machine, operand);
    if (bytes % PIECE_BYTES) sim_fault(machine, "a bulk copy moves a multiple of 16 bytes, not %u", bytes);
    sim_locate(machine, SPACE_GLOBAL, address, bytes, PIECE_BYTES, operand == 0);
    return (Box){.map = {.address = address, .extents = {bytes}, .rank = 1, .element_bytes = 1},
                 .row_bytes = bytes,
                 .bytes = bytes,
                 .alignment = PIECE_BYTES};
}

static bool has_map(const Machine *machine) {
    return machine->form->opcode->operation == OP_TMA_TENSOR;
}

static Box read_box(Machine *machine, int operand) {
    if (!has_map(machine)) return read_row(machine, operand);
    Box box = {.alignment = BOX_ALIGNMENT};
    uint32_t rank = machine->form->count;
    const Slot *slots = sim_vector(machine, operand, 1 + (int)rank);
    Place place =
        sim_locate(machine, SPACE_GENERIC, sim_address(machine, operand), TENSOR_MAP_BYTES, MAP_ALIGNMENT, false);
    memcpy(&box.map, place.bytes, sizeof box.map);
    if (box.map.rank != rank) sim_fault(machine, "the tensor map has rank %u, not %u", box.map.rank, rank);
    const char *problem = problem_with(&box.map);
    if (problem) sim_fault(machine, "the tensor map is not valid: %s", problem);
    box.bytes = box.map.element_bytes;
    for (uint32_t mode = 0; mode < rank; mode++) {
        box.corner[mode] = (int32_t)sim_row(machine, slots[1 + mode])[machine->lane];
        box.bytes *= box.map.box[mode];
    }
    box.row_bytes = box.map.box[0] * box.map.element_bytes;
    if (box.corner[0] * box.map.element_bytes % PIECE_BYTES)
        sim_fault(machine, "misaligned box: it starts at element %lld of a row, which is not a multiple of 16 bytes",
                  (long long)box.corner[0]);
    return box;
}

// The part of the tensor under the 16 bytes at an offset in the box. Its size is 0 if they lie outside.
static Place tensor_piece(Machine *machine, const Box *box, uint32_t offset, bool writes) {
    const TensorMap *map = &box->map;
    int64_t start = box->corner[0] * map->element_bytes + offset % box->row_bytes;
    int64_t left = (int64_t)map->extents[0] * map->element_bytes - start;
    if (start < 0 || left <= 0) return (Place){0};
    uint64_t address = map->address + (uint64_t)start;
    for (uint32_t mode = 1, row = offset / box->row_bytes; mode < map->rank; row /= map->box[mode++]) {
        uint64_t coordinate = (uint64_t)(box->corner[mode] + row % map->box[mode]);
        if (coordinate >= map->extents[mode]) return (Place){0};
        address += coordinate * map->stride_bytes[mode - 1];
    }
    return sim_locate(machine, SPACE_GLOBAL, address, left < PIECE_BYTES ? (uint32_t)left : PIECE_BYTES, 1, writes);
}

static Place shared_piece(Machine *machine, const Box *box, uint32_t start, uint32_t offset, bool writes) {
    uint32_t address = sim_swizzle(start + offset, box->map.swizzle_bytes);
    return sim_locate(machine, SPACE_CLUSTER, address, PIECE_BYTES, PIECE_BYTES, writes);
}

static void load_box(Machine *machine, const Box *box, uint32_t start, uint32_t barrier) {
    Place whole = sim_locate(machine, machine->form->spaces[0], start, box->bytes, box->alignment, true);
    bool is_paired = machine->form->group == 2;
    if ((start ^ barrier) >> RANK_SHIFT > is_paired)
        sim_fault(machine, "a TMA load's mbarrier must be in the %s that it writes to",
                  is_paired ? "pair of blocks" : "block");
    Access write = sim_complete_bytes(machine, STREAM_TMA_LOAD, barrier, box->bytes), read = write;
    read.kind = ACCESS_READ;
    sim_oblige(machine, whole.block, &write);
    for (uint32_t offset = 0; offset < box->bytes; offset += PIECE_BYTES) {
        uint8_t data[PIECE_BYTES] = {0};
        Place source = tensor_piece(machine, box, offset, false),
              destination = shared_piece(machine, box, start, offset, true);
        if (source.size) {
            sim_touch(machine, &source, &read, NULL);
            memcpy(data, source.bytes, source.size);
        }
        sim_touch(machine, &destination, &write, data);
    }
}

// Only copies between global and shared memory are known. A multicast goes to the cluster's.
bool sim_bulk_copy_exists(const Form *form) {
    bool loads = form->opcode->execute == sim_bulk_load;
    Space global = form->spaces[loads], shared = form->spaces[!loads];
    return global == SPACE_GLOBAL &&
           (shared == SPACE_CLUSTER || (shared == SPACE_SHARED && form->mode != MODE_MULTICAST));
}

void sim_bulk_load(Machine *machine) {
    int barrier_operand = has_map(machine) ? 2 : 3;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Box box = read_box(machine, 1);
        uint32_t start = (uint32_t)sim_address(machine, 0), barrier = (uint32_t)sim_address(machine, barrier_operand);
        if (machine->form->mode != MODE_MULTICAST) {
            load_box(machine, &box, start, barrier);
            continue;
        }
        // With .cta_group::2, each pair's bytes are counted in its block of the same parity as the mbarrier's.
        uint32_t ranks = sim_multicast_ranks(machine, barrier_operand + 1), parity = machine->form->group == 2;
        for (uint32_t rank = 0; rank < machine->cluster_blocks; rank++)
            if (ranks >> rank & 1)
                load_box(machine, &box, sim_in_block(rank, start),
                         sim_in_block((rank & ~parity) | (barrier >> RANK_SHIFT & parity), barrier));
    }
}

// The type in which a reduction combines the elements of a map.
static const PtxType *reduced_type(Machine *machine, const TensorMap *map) {
    static const char *const names[MAP_ARITHMETICS][9] = {[MAP_UNSIGNED] = {[4] = "u32", [8] = "u64"},
                                                          [MAP_SIGNED] = {[4] = "s32", [8] = "s64"},
                                                          [MAP_FLOAT] = {[2] = "f16", [4] = "f32"},
                                                          [MAP_BFLOAT] = {[2] = "bf16"}};
    const char *name = names[map->arithmetic][map->element_bytes];
    Operation operation = machine->form->combine;
    bool compares = operation == OP_MIN || operation == OP_MAX;
    bool exists = operation == OP_ADD ? map->arithmetic != MAP_SIGNED || map->element_bytes == 4
                  : compares          ? map->arithmetic != MAP_FLOAT || map->element_bytes == 2
                                      : map->arithmetic == MAP_UNSIGNED;
    if (!name || !exists) sim_fault(machine, "TMA has no such reduction on the tensor map's type");
    return sim_find_type(name, strlen(name));
}

static void reduce_piece(Machine *machine, const PtxType *type, const Place *destination, const Place *source) {
    Operation operation = machine->form->combine;
    size_t size = (size_t)type->bits / 8;
    for (size_t at = 0; at < PIECE_BYTES; at += size) {
        uint64_t old = 0, operand = 0;
        memcpy(&old, destination->bytes + at, size);
        memcpy(&operand, source->bytes + at, size);
        uint64_t value = type->class == CLASS_FLOAT ? sim_combine_floats(operation, type, size == 4, old, operand)
                                                    : sim_combine_integers(operation, type, old, operand);
        memcpy(destination->bytes + at, &value, size);
    }
}

void sim_bulk_store(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        Box box = read_box(machine, 0);
        for (uint32_t mode = 0; mode < box.map.rank; mode++)
            if (box.corner[mode] < 0) sim_fault(machine, "a TMA store cannot start at a negative coordinate");
        uint32_t start = (uint32_t)sim_address(machine, 1);
        sim_locate(machine, SPACE_SHARED, start, box.bytes, box.alignment, false);
        Access read = sim_access_now(machine, STREAM_BULK_READ, ACCESS_READ);
        const PtxType *reduced = machine->form->combine ? reduced_type(machine, &box.map) : NULL;
        Access write = sim_access_now(machine, STREAM_BULK_WRITE, reduced ? ACCESS_UPDATE : ACCESS_WRITE);
        sim_oblige(machine, machine->warp->block, &read);
        for (uint32_t offset = 0; offset < box.bytes; offset += PIECE_BYTES) {
            Place destination = tensor_piece(machine, &box, offset, true),
                  source = shared_piece(machine, &box, start, offset, false);
            if (!destination.size) continue;
            // The hardware clips a store only at a multiple of 16 bytes.
            if (destination.size < PIECE_BYTES)
                sim_fault(machine,
                          "out-of-bounds write: a TMA store overruns rows of %llu bytes, up to a multiple of 16",
                          (unsigned long long)box.map.extents[0] * box.map.element_bytes);
            sim_touch(machine, &source, &read, NULL);
            sim_touch(machine, &destination, &write, reduced ? NULL : source.bytes);
            if (reduced) reduce_piece(machine, reduced, &destination, &source);
        }
    }
}
