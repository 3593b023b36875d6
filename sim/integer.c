// Integer and bit instructions, moves and comparisons. Each computes all 32 lanes, and keeps the running ones.
#include "sim/machine.h"

#include <math.h>

// Fills `result` with an expression in a, b, c and d: the lane's operands, the first two widened by the type.
#define EACH_LANE(expression)                                                                                          \
    for (int lane = 0; lane < WARP_LANES; lane++) {                                                                    \
        __attribute__((unused)) uint64_t a = sim_widen(in.widening, in.rows[0][lane] ^ in.flips[0]),                   \
                                         b = sim_widen(in.widening, in.rows[1][lane] ^ in.flips[1]),                   \
                                         c = in.rows[2][lane] ^ in.flips[2], d = in.rows[3][lane];                     \
        result[lane] = (expression);                                                                                   \
    }

typedef struct Inputs {
    const uint64_t *rows[4];
    uint64_t flips[4]; // 1 for a negated predicate
    Widening widening;
} Inputs;

static const PtxType *source_type(const Form *form) {
    return form->types[form->type_count - 1];
}

static inline Inputs inputs_of(const Machine *machine) {
    Inputs in = {.widening = sim_widening(source_type(machine->form))};
    for (int i = 0; i < 4; i++) {
        in.rows[i] = sim_source(machine, i + 1);
        in.flips[i] = sim_has_operand(machine, i + 1) && sim_operand(machine, i + 1)->negated;
    }
    return in;
}

static bool is_less(bool is_signed, uint64_t a, uint64_t b) {
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t high_product(const PtxType *type, uint64_t a, uint64_t b) {
    if (type->bits < 64) return a * b >> type->bits;
    __extension__ uint64_t high = (uint64_t)((unsigned __int128)a * b >> 64);
    return type->class == CLASS_SIGNED ? high - (a >> 63 ? b : 0) - (b >> 63 ? a : 0) : high;
}

// The ISA leaves division by zero open; this gives all ones.
static uint64_t divide(bool is_signed, bool remainder, uint64_t a, uint64_t b) {
    if (!b) return UINT64_MAX;
    if (!is_signed) return remainder ? a % b : a / b;
    if (b == UINT64_MAX) return remainder ? 0 : -a;
    return (uint64_t)(remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static uint64_t saturated(uint64_t sum) {
    return (int64_t)sum > INT32_MAX ? INT32_MAX : (int64_t)sum < INT32_MIN ? (uint64_t)INT32_MIN : sum;
}

// The elements of `a`, of 8 or 16 bits, times as many bytes of `b`.
static uint64_t dot(const Form *form, int bits, uint64_t a, uint64_t b) {
    Widening left = {sim_low_bits(bits), form->types[0]->class == CLASS_SIGNED ? 1ULL << (bits - 1) : 0};
    Widening right = {0xff, form->types[1]->class == CLASS_SIGNED ? 0x80 : 0};
    uint64_t sum = 0;
    for (int i = 0; i < 32 / bits; i++) sum += sim_widen(left, a >> i * bits) * sim_widen(right, b >> i * 8);
    return sum;
}

void sim_arithmetic(Machine *machine) {
    const Form *form = machine->form;
    const PtxType *type = form->types[0];
    const Inputs in = inputs_of(machine);
    bool is_signed = type->class == CLASS_SIGNED;
    Row result;
    switch (form->opcode->operation) {
    case OP_ADD: EACH_LANE(a + b) break;
    case OP_SUB: EACH_LANE(a - b) break;
    case OP_MUL:
    case OP_MAD: EACH_LANE((form->mode == MODE_HI ? high_product(type, a, b) : a * b) + c) break;
    case OP_DIV: EACH_LANE(divide(is_signed, false, a, b)) break;
    case OP_REM: EACH_LANE(divide(is_signed, true, a, b)) break;
    case OP_MIN: EACH_LANE(is_less(is_signed, a, b) ? a : b) break;
    case OP_MAX: EACH_LANE(is_less(is_signed, a, b) ? b : a) break;
    case OP_ABS: EACH_LANE(a >> 63 ? -a : a) break;
    case OP_NEG: EACH_LANE(-a) break;
    case OP_SAD: EACH_LANE((is_less(is_signed, a, b) ? b - a : a - b) + c) break;
    case OP_DP2A: EACH_LANE(dot(form, 16, a, form->mode == MODE_HI ? b >> 16 : b) + c) break;
    default: EACH_LANE(dot(form, 8, a, b) + c) break;
    }
    for (int lane = 0; form->saturate && lane < WARP_LANES; lane++) result[lane] = saturated(result[lane]);
    sim_set_result(machine, result);
}

static uint64_t shift_right(bool is_signed, uint64_t value, uint32_t count) {
    if (is_signed) return (uint64_t)((int64_t)value >> (count < 63 ? count : 63));
    return count < 64 ? value >> count : 0;
}

static uint64_t shift_left(uint64_t value, uint32_t count) {
    return count < 64 ? value << count : 0;
}

static uint8_t clamp_or_wrap(const Form *form, uint64_t count) {
    return (uint8_t)(!form->clamp ? count % 32 : (uint32_t)count < 32 ? count : 32);
}

static uint64_t funnel_shift(const Form *form, uint64_t low, uint64_t high, uint8_t count) {
    return form->mode == MODE_LEFT ? (high << 32 | low) << count >> 32 : (high << 32 | low) >> count;
}

static uint64_t extract_field(bool is_signed, uint64_t value, uint8_t position, uint8_t length) {
    if (!length) return 0;
    Widening field = {sim_low_bits(length), is_signed ? shift_left(1, length - 1U) : 0};
    return sim_widen(field, shift_right(is_signed, value, position));
}

static uint64_t insert_field(uint64_t field, uint64_t value, uint8_t position, uint8_t length) {
    uint64_t mask = shift_left(sim_low_bits(length), position);
    return (value & ~mask) | (shift_left(field, position) & mask);
}

static uint64_t permute(uint64_t bytes, uint64_t selectors) {
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t look_up_bits(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    uint64_t result = 0;
    for (int i = 0; i < 8; i++)
        if (table >> i & 1) result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return result;
}

static int bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static uint64_t reverse_bits(uint64_t value, int bits) {
    uint64_t result = 0;
    for (int i = 0; i < bits; i++) result = result << 1 | (value >> i & 1);
    return result;
}

static uint64_t find_top_bit(const Form *form, uint64_t value) {
    int length = bit_length(form->types[0]->class == CLASS_SIGNED && value >> 63 ? ~value : value);
    return (uint64_t)(length && form->mode == MODE_SHIFT_AMOUNT ? form->types[0]->bits - length : length - 1);
}

void sim_bitwise(Machine *machine) {
    const Form *form = machine->form;
    const Inputs in = inputs_of(machine);
    int bits = form->types[0]->bits;
    bool is_signed = form->types[0]->class == CLASS_SIGNED;
    Row result;
    switch (form->opcode->operation) {
    case OP_AND: EACH_LANE(a & b) break;
    case OP_OR: EACH_LANE(a | b) break;
    case OP_XOR: EACH_LANE(a ^ b) break;
    case OP_NOT: EACH_LANE(~a) break;
    case OP_SHL: EACH_LANE(shift_left(a, (uint32_t)in.rows[1][lane])) break;
    case OP_SHR: EACH_LANE(shift_right(is_signed, a, (uint32_t)in.rows[1][lane])) break;
    case OP_SHF: EACH_LANE(funnel_shift(form, a, b, clamp_or_wrap(form, c))) break;
    case OP_BFE: EACH_LANE(extract_field(is_signed, a, (uint8_t)b, (uint8_t)c)) break;
    case OP_BFI: EACH_LANE(insert_field(a, b, (uint8_t)c, (uint8_t)d)) break;
    case OP_BMSK: EACH_LANE(sim_low_bits(clamp_or_wrap(form, b)) << clamp_or_wrap(form, a)) break;
    case OP_SZEXT: EACH_LANE(extract_field(is_signed, a, 0, clamp_or_wrap(form, b))) break;
    case OP_PRMT: EACH_LANE(permute(b << 32 | a, c)) break;
    case OP_LOP3: EACH_LANE(look_up_bits(a, b, c, d)) break;
    case OP_POPC: EACH_LANE((uint64_t)__builtin_popcountll(a)) break;
    case OP_CLZ: EACH_LANE((uint64_t)(bits - bit_length(a))) break;
    case OP_BREV: EACH_LANE(reverse_bits(a, bits)) break;
    case OP_BFIND: EACH_LANE(find_top_bit(form, a)) break;
    default: EACH_LANE(c & 1 ? a : b) break;
    }
    sim_set_result(machine, result);
}

uint64_t sim_combine_integers(Operation operation, const PtxType *type, uint64_t a, uint64_t b) {
    a = sim_widen(sim_widening(type), a);
    b = sim_widen(sim_widening(type), b);
    switch (operation) {
    case OP_ADD: return a + b;
    case OP_MIN: return is_less(type->class == CLASS_SIGNED, a, b) ? a : b;
    case OP_MAX: return is_less(type->class == CLASS_SIGNED, a, b) ? b : a;
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_INC: return a >= b ? 0 : a + 1;
    case OP_DEC: return a == 0 || a > b ? b : a - 1;
    default: return b;
    }
}

// A vector on either side is packed or unpacked, low element first.
void sim_move(Machine *machine) {
    const Operand *to = sim_operand(machine, 0);
    int bits = machine->form->types[0]->bits, parts = sim_has_operand(machine, 1) ? sim_operand(machine, 1)->count : 1;
    if (bits % parts || bits % to->count) sim_fault(machine, "the vector does not divide the type");
    Row whole;
    const uint64_t *low = sim_source(machine, 1);
    uint64_t mask = sim_low_bits(bits / parts);
    for (int lane = 0; lane < WARP_LANES; lane++) whole[lane] = low[lane] & mask;
    for (int i = 1; i < parts; i++) {
        const uint64_t *part = sim_row(machine, sim_operand(machine, 1)->slots[i]);
        for (int lane = 0; lane < WARP_LANES; lane++) whole[lane] |= (part[lane] & mask) << i * (bits / parts);
    }
    sim_set_result(machine, whole);
    for (int i = 1; i < to->count; i++) {
        for (int lane = 0; lane < WARP_LANES; lane++) whole[lane] >>= bits / to->count;
        sim_set(machine, to->slots[i], whole);
    }
}

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static const uint8_t true_relations[] = {
    [MODE_EQ] = EQUAL,
    [MODE_NE] = LESS | GREATER,
    [MODE_LT] = LESS,
    [MODE_LE] = LESS | EQUAL,
    [MODE_GT] = GREATER,
    [MODE_GE] = GREATER | EQUAL,
    [MODE_LO] = LESS,
    [MODE_LS] = LESS | EQUAL,
    [MODE_HI] = GREATER,
    [MODE_HS] = GREATER | EQUAL,
    [MODE_EQU] = UNORDERED | EQUAL,
    [MODE_NEU] = UNORDERED | LESS | GREATER,
    [MODE_LTU] = UNORDERED | LESS,
    [MODE_LEU] = UNORDERED | LESS | EQUAL,
    [MODE_GTU] = UNORDERED | GREATER,
    [MODE_GEU] = UNORDERED | GREATER | EQUAL,
    [MODE_NUM] = LESS | EQUAL | GREATER,
    [MODE_NAN] = UNORDERED,
};

static void relate(const Machine *machine, int element, Row result) {
    const PtxType *type = source_type(machine->form);
    const Inputs in = inputs_of(machine);
    if (type->class != CLASS_FLOAT) {
        bool is_signed = type->class == CLASS_SIGNED;
        EACH_LANE(a == b ? EQUAL : is_less(is_signed, a, b) ? LESS : GREATER)
        return;
    }
    double x[WARP_LANES], y[WARP_LANES];
    sim_decode_row(machine->form, type, in.rows[0], element, x);
    sim_decode_row(machine->form, type, in.rows[1], element, y);
    EACH_LANE(isunordered(x[lane], y[lane]) ? UNORDERED
              : x[lane] == y[lane]          ? EQUAL
              : x[lane] < y[lane]           ? LESS
                                            : GREATER)
}

// Compares one element of the operands, and combines that with the predicate, if there is one.
static void compare(Machine *machine, int element, bool is_opposite, Row result) {
    const Form *form = machine->form;
    if (!form->mode || !form->combine == sim_has_operand(machine, 3)) sim_fault(machine, "there is no such comparison");
    uint64_t wanted = is_opposite ? ~(uint64_t)true_relations[form->mode] : true_relations[form->mode];
    relate(machine, element, result);
    for (int lane = 0; lane < WARP_LANES; lane++) result[lane] = (result[lane] & wanted) != 0;
    if (!form->combine) return;
    uint32_t other = sim_predicate(machine, 3);
    for (int lane = 0; lane < WARP_LANES; lane++)
        result[lane] = sim_combine_integers(form->combine, form->types[0], result[lane], other >> lane & 1);
}

// A second result is the opposite of the first, or for a packed type the comparison of the upper halves.
void sim_compare(Machine *machine) {
    const Operand *to = sim_operand(machine, 0);
    bool is_packed = machine->form->types[0]->count == 2;
    Row results[2];
    for (int i = 0; i < to->count; i++) compare(machine, is_packed ? i : 0, i && !is_packed, results[i]);
    for (int i = 0; i < to->count; i++) sim_set(machine, to->slots[i], results[i]);
}

// True is 1.0 in a float, and all ones in an integer or its half.
void sim_set_mask(Machine *machine) {
    const PtxType *to = machine->form->types[0];
    int count = machine->form->types[1]->count, bits = to->bits * to->count / count;
    uint64_t truth = to->class == CLASS_FLOAT ? sim_encode_float(to, 1) : sim_low_bits(bits);
    Row result = {0}, holds;
    for (int i = 0; i < count; i++) {
        compare(machine, i, false, holds);
        for (int lane = 0; lane < WARP_LANES; lane++) result[lane] |= holds[lane] * truth << i * bits;
    }
    sim_set_result(machine, result);
}
