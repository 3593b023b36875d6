// The instructions that move data between registers and memory, or make addresses: ld, st, ldmatrix, stmatrix,
// cp.async, cvta and mapa. An asynchronous copy moves its data at once, since any access that could tell is a race.
#include "sim/memory.h"

#include <string.h>

enum { MATRIX_ROWS = 8, MATRIX_ROW_BYTES = 16 };

static void pass_call_parameter(Machine *machine, bool stores) {
    if (sim_operand(machine, !stores)->offset) sim_fault(machine, "a call's parameter must be moved whole");
    Row values;
    memcpy(values, sim_source(machine, 1), sizeof values);
    sim_set_result(machine, values);
}

// Little-endian, like the GPU. The switch gives each copy a constant size.
static void copy_element(void *to, const void *from, uint32_t bytes) {
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

void sim_load_store(Machine *machine) {
    const Form *form = machine->form;
    bool stores = form->opcode->operation == OP_STORE;
    int address_operand = !stores;
    if (sim_operand(machine, address_operand)->call_parameter) {
        pass_call_parameter(machine, stores);
        return;
    }
    const Slot *slots = sim_vector(machine, stores, form->count);
    uint32_t element_bytes = (uint32_t)form->types[0]->bits / 8, size = element_bytes * form->count;
    if (size > MAX_ACCESS_BYTES) sim_fault(machine, "an access has at most %d bytes", MAX_ACCESS_BYTES);
    Widening widening = sim_widening(form->types[0]);
    Access access = sim_access_now(machine, STREAM_PLAIN, ACCESS_READ);
    uint32_t offsets[WARP_LANES], shared_lanes = 0;
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        int lane = machine->lane;
        Place place = sim_locate(machine, form->spaces[0], sim_address(machine, address_operand), size, size, stores);
        bool is_strong = form->order && place.buffer;
        access.lanes = 1U << lane;
        access.kind = stores ? (is_strong ? ACCESS_UPDATE : ACCESS_WRITE) : (is_strong ? ACCESS_POLL : ACCESS_READ);
        offsets[lane] = place.offset;
        if (place.block) shared_lanes |= access.lanes;
        uint8_t data[MAX_ACCESS_BYTES];
        for (size_t i = 0; stores && i < form->count; i++)
            copy_element(data + i * element_bytes, &sim_row(machine, slots[i])[lane], element_bytes);
        sim_touch(machine, &place, &access, stores ? data : NULL);
        if (is_strong) sim_synchronize_at(machine, (uintptr_t)place.bytes, !stores, stores);
        for (size_t i = 0; !stores && i < form->count; i++) {
            uint64_t value = 0;
            copy_element(&value, place.bytes + i * element_bytes, element_bytes);
            sim_row(machine, slots[i])[lane] = sim_widen(widening, value);
            if (is_strong && !i) sim_note_poll(machine, (uintptr_t)place.bytes, value);
        }
    }
    sim_count_traffic(machine, offsets, shared_lanes, size);
}

void sim_convert_address(Machine *machine) {
    Space space = machine->form->spaces[0] == SPACE_SHARED ? SPACE_CLUSTER : machine->form->spaces[0];
    uint64_t window = space == SPACE_GLOBAL ? 0 : (uint64_t)space << WINDOW_SHIFT;
    const uint64_t *addresses = sim_source(machine, 1);
    Row result;
    for (int lane = 0; lane < WARP_LANES; lane++)
        result[lane] = machine->form->mode == MODE_TO ? addresses[lane] - window : addresses[lane] + window;
    sim_set_result(machine, result);
}

void sim_map_address(Machine *machine) {
    Row result = {0};
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        uint32_t rank = (uint32_t)sim_source(machine, 2)[machine->lane];
        if (rank >= machine->cluster_blocks)
            sim_fault(machine, "there is no block %u in a cluster of %u", rank, machine->cluster_blocks);
        result[machine->lane] = (sim_source(machine, 1)[machine->lane] & ~(0xffULL << RANK_SHIFT)) | rank << RANK_SHIFT;
    }
    sim_set_result(machine, result);
}

typedef uint16_t Matrix[MATRIX_ROWS][MATRIX_ROWS];

// Lane 4r + c holds elements 2c and 2c + 1 of row r; with .trans, of column r.
static uint16_t *element_of(Matrix matrix, bool transposed, int lane, int half) {
    int row = lane / 4, column = lane % 4 * 2 + half;
    return transposed ? &matrix[column][row] : &matrix[row][column];
}

static Place locate_row(Machine *machine, bool stores) {
    Place place = sim_locate(machine, machine->form->spaces[0], sim_address(machine, !stores), MATRIX_ROW_BYTES,
                             MATRIX_ROW_BYTES, stores);
    if (!place.block) sim_fault(machine, "a matrix must be in shared memory");
    return place;
}

// Lane 8i + r gives the address of row r of matrix i, and counts as the one that touches it.
void sim_matrix_access(Machine *machine) {
    const Form *form = machine->form;
    bool stores = form->opcode->operation == OP_STORE;
    const Slot *slots = sim_vector(machine, stores, form->count);
    Matrix matrices[WARP_LANES / MATRIX_ROWS] = {0};
    for (int i = 0; stores && i < form->count; i++)
        for (int lane = 0; lane < WARP_LANES; lane++)
            for (int half = 0; half < 2; half++)
                *element_of(matrices[i], form->transposed, lane, half) =
                    (uint16_t)(sim_row(machine, slots[i])[lane] >> 16 * half);

    Access access = sim_access_now(machine, STREAM_PLAIN, stores ? ACCESS_WRITE : ACCESS_READ);
    uint32_t offsets[WARP_LANES], lanes = (uint32_t)sim_low_bits(MATRIX_ROWS * form->count);
    for (uint32_t rest = lanes; sim_next_lane(machine, &rest);) {
        uint16_t *row = matrices[machine->lane / MATRIX_ROWS][machine->lane % MATRIX_ROWS];
        Place place = locate_row(machine, stores);
        access.lanes = 1U << machine->lane;
        offsets[machine->lane] = place.offset;
        sim_touch(machine, &place, &access, stores ? row : NULL);
        memcpy(row, place.bytes, MATRIX_ROW_BYTES);
    }
    // sm_75 needs a valid address from the lanes that give no row, too.
    for (uint32_t rest = machine->module->target == 75 ? ~lanes : 0; sim_next_lane(machine, &rest);)
        locate_row(machine, stores);
    sim_count_traffic(machine, offsets, lanes, MATRIX_ROW_BYTES);

    for (int i = 0; !stores && i < form->count; i++) {
        uint64_t *row = sim_row(machine, slots[i]);
        for (int lane = 0; lane < WARP_LANES; lane++)
            row[lane] = *element_of(matrices[i], form->transposed, lane, 0) |
                        (uint32_t)*element_of(matrices[i], form->transposed, lane, 1) << 16;
    }
}

// The bytes that the running lane's cp.async reads. The fourth operand is their count, a predicate that says to read
// none, or a cache policy.
static uint64_t source_bytes(const Machine *machine, uint32_t size) {
    if (machine->instruction->operand_count - machine->form->has_policy < 4) return size;
    const Operand *operand = sim_operand(machine, 3);
    uint32_t value = (uint32_t)sim_source(machine, 3)[machine->lane];
    if (!operand->is_predicate) return value;
    return (value & 1) != operand->negated ? 0 : size;
}

void sim_copy(Machine *machine) {
    uint32_t size = (uint32_t)sim_source(machine, 2)[sim_first_lane(machine->lanes)], offsets[WARP_LANES];
    if (size != 4 && size != 8 && size != MAX_ACCESS_BYTES) sim_fault(machine, "cp.async copies 4, 8 or 16 bytes");
    if (size != MAX_ACCESS_BYTES && machine->form->mode == MODE_ONLY_L2)
        sim_fault(machine, "cp.async.cg copies 16 bytes");
    Access read = sim_access_now(machine, STREAM_COPY, ACCESS_READ),
           write = sim_access_now(machine, STREAM_COPY, ACCESS_WRITE);
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        read.lanes = write.lanes = 1U << machine->lane;
        uint8_t data[MAX_ACCESS_BYTES] = {0};
        uint64_t wanted = source_bytes(machine, size);
        if (wanted > size) sim_fault(machine, "the source size %d is not between 0 and %u", (int)wanted, size);
        if (wanted) {
            Place source = sim_locate(machine, SPACE_GLOBAL, sim_address(machine, 1), (uint32_t)wanted, size, false);
            sim_touch(machine, &source, &read, NULL);
            memcpy(data, source.bytes, wanted);
        }
        Place destination = sim_locate(machine, SPACE_SHARED, sim_address(machine, 0), size, size, true);
        offsets[machine->lane] = destination.offset;
        sim_touch(machine, &destination, &write, data);
    }
    sim_count_traffic(machine, offsets, machine->lanes, size);
}
