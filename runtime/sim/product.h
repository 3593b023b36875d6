// What mma and wgmma share: the product of 16 rows by 8 columns, and the places of its elements in a warp's registers.
// Narrow operands are held as floats, in which the integer ones multiply and add exactly too.
#ifndef TL_RUNTIME_SIM_PRODUCT_H
#define TL_RUNTIME_SIM_PRODUCT_H

#include "runtime/sim/machine.h"

enum { PRODUCT_ROWS = 16, PRODUCT_COLUMNS = 8, MAX_DEPTH = 64 };

typedef struct Factors {
    float a[PRODUCT_ROWS][MAX_DEPTH];
    float b[MAX_DEPTH][PRODUCT_COLUMNS];
} Factors;

// Gives the value of an operand's element from its bits, which may have others above them.
typedef struct Decoder {
    const float *table; // NULL for tf32
    uint32_t mask;
} Decoder;

Decoder sim_decoder(Machine *machine, const PtxType *type);

static inline float sim_decode(Decoder decoder, uint32_t bits) {
    union {
        uint32_t bits;
        float value;
    } kept = {bits & decoder.mask};
    return decoder.table ? decoder.table[kept.bits] : kept.value;
}

bool sim_types_multiply(const Form *form);

// Reads A, of the instruction's depth, from its second operand.
void sim_gather_a(Machine *machine, int rows, Factors *factors);

// d = a * b + c, where c may be NULL. Both are in the instruction's first type.
void sim_multiply(Machine *machine, const Factors *factors, int rows, const Slot *d, const Slot *c);

#endif
