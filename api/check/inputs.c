// Fills a check's inputs: at random first, and then by their formulas, which may read the random values.
#include <math.h>
#include <string.h>

#include "api/check/check.h"
#include "api/sample.h"
#include "runtime/element.h"

enum { PALETTE_SIZE = 1 << 16 };

uint64_t random_bits(uint64_t *state) { // SplitMix64
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static double random_fraction(uint64_t *state) {
    return (double)(random_bits(state) >> 11) * 0x1p-53;
}

void fill_with_bits(TlType type, void *data, size_t bytes, uint64_t bits) {
    uint64_t word = 0;
    for (int shift = 0; shift < 64; shift += tl_type_bits(type)) word |= bits << shift;
    for (size_t at = 0; at < bytes; at += sizeof word) memcpy((char *)data + at, &word, sizeof word);
}

static Number draw(const Slot *slot, bool whole_numbers, uint64_t *state) {
    Type type = slot->array.type;
    if (!type_is_float(type)) {
        int bits = type == TYPE_BOOL ? 1 : type_bits(type) < 8 ? type_bits(type) : 8;
        uint64_t low = slot->range ? (uint64_t)slot->low.integer : 0 - ((uint64_t)type_is_signed(type) << (bits - 1));
        uint64_t count = slot->range ? (uint64_t)slot->high.integer - low : UINT64_C(1) << bits;
        return (Number){.integer = (int64_t)(low + random_bits(state) % count)};
    }
    double fraction = random_fraction(state);
    if (slot->range)
        return (Number){.real = round_to_type(type, slot->low.real * (1 - fraction) + slot->high.real * fraction)};
    if (whole_numbers) return (Number){.real = floor(3 * fraction) - 1};
    return (Number){.real = sqrt(-2 * log(1 - fraction)) * cos(2 * M_PI * random_fraction(state))}; // normal
}

// A large tensor picks from its own first elements, which is much cheaper than drawing.
static void fill_at_random(const Slot *slot, bool whole_numbers, uint64_t state) {
    const TlArgument *tensor = &slot->array.tensor;
    int64_t count = (int64_t)tl_tensor_bytes(tensor) * 8 / tl_type_bits(tensor->type);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = i < PALETTE_SIZE
                            ? bits_of_number(slot->array.type, draw(slot, whole_numbers, &state))
                            : element_load(tensor->type, tensor->data, (int64_t)(random_bits(&state) % PALETTE_SIZE));
        element_store(tensor->type, tensor->data, i, bits);
    }
}

// Works in the slot's result, since the formula may read any old element.
static void fill_by_formula(Check *check, Slot *slot) {
    const TlArgument *tensor = &slot->result.tensor;
    Type type = slot->array.type;
    int64_t index[TL_MAX_RANK] = {0};
    for (int64_t i = 0, count = element_count(tensor); i < count; i++) {
        Number value = evaluate_formula(&check->formulas, slot->initial, index, tensor->rank);
        if (type_is_float(type)) value.real = round_to_type(type, real_of_number(slot->initial->type, value));
        if (type == TYPE_BOOL) value.integer = value.integer != 0;
        element_store(tensor->type, tensor->data, element_offset(tensor, i), bits_of_number(type, value));
        for (int mode = tensor->rank - 1; mode >= 0 && ++index[mode] == tensor->shape[mode]; mode--) index[mode] = 0;
    }
    tensor_convert(&slot->array.tensor, tensor);
    check->formulas.epoch++;
}

static const float *decoding_table(Check *check, TlType type) {
    if (!element_is_float(type) || tl_type_bits(type) > 16) return NULL;
    for (int i = 0; i < check->slot_count; i++)
        if (check->slots[i].array.decoded && check->slots[i].parameter->type == type)
            return check->slots[i].array.decoded;
    float *table = NEW_ARRAY(check->ctx, float, 1 << tl_type_bits(type));
    for (int bits = 0; bits < 1 << tl_type_bits(type); bits++)
        table[bits] = (float)element_decode(type, (uint64_t)bits);
    return table;
}

void allocate_arrays(Check *check) {
    for (int i = 0; i < check->slot_count; i++) {
        Slot *slot = &check->slots[i];
        if (!slot_is_tensor(slot)) continue;
        slot->array.decoded = decoding_table(check, slot->parameter->type);
        slot->result = slot->array;
        require_success(check, tensor_allocate(&slot->array.tensor));
        if (slot->initial || slot->expected) require_success(check, tensor_allocate(&slot->result.tensor));
    }
}

void make_inputs(Check *check, bool whole_numbers) {
    for (int i = 0; i < check->slot_count; i++)
        if (slot_is_tensor(&check->slots[i]) && check->slots[i].array.role != TL_OUT)
            fill_at_random(&check->slots[i], whole_numbers, (uint64_t)i << 56);
    check->formulas.epoch++;
    FOR_EACH (slot, check->initialised) fill_by_formula(check, *slot);
}
