// A PTX module after reading. Each distinct mnemonic is decoded once, into a Form. Every operand is a row of 32 lanes:
// a register, a special register or a constant. A lane holds 64 bits, and those above the instruction's type are junk.
#ifndef TL_SIM_PROGRAM_H
#define TL_SIM_PROGRAM_H

#include "runtime/number.h"
#include "sim/sim.h"
#include "sim/support.h"

enum { WARP_LANES = 32, MAX_TYPES = 5 };

typedef uint64_t Row[WARP_LANES];
typedef int32_t Slot; // a register's number, or the complement of a constant's
enum { SINK_SLOT = 0, ZERO_SLOT = ~0 };

typedef enum TypeClass { CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT } TypeClass;

typedef struct PtxType {
    const char *name;
    int bits, count; // of one element, and how many are packed
    TypeClass class;
    NumberFormat format; // of a float narrower than 64 bits
} PtxType;

typedef enum Space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_CLUSTER, SPACE_LOCAL, SPACE_PARAM } Space;

// Tells apart the instructions that share an executor. Atomics, reductions and setp name one in a modifier too.
// clang-format off
typedef enum Operation {
    OP_NONE,
    OP_ADD, OP_SUB, OP_MUL, OP_MAD, OP_DIV, OP_REM, OP_MIN, OP_MAX, OP_ABS, OP_NEG,
    OP_AND, OP_OR, OP_XOR, OP_NOT, OP_SHL, OP_SHR, OP_SHF, OP_BFE, OP_BFI, OP_PRMT, OP_LOP3,
    OP_POPC, OP_CLZ, OP_BREV, OP_BFIND, OP_SELP, OP_DP4A, OP_DP2A, OP_SAD, OP_BMSK, OP_SZEXT,
    OP_RCP, OP_SQRT, OP_RSQRT, OP_EX2, OP_LG2, OP_SIN, OP_COS, OP_TANH, OP_COPYSIGN,
    OP_INC, OP_DEC, OP_EXCH, OP_CAS,
    OP_LOAD, OP_STORE, OP_ARRIVE, OP_WAIT, OP_REDUCE, OP_WAIT_ALL, OP_TMA_TENSOR,
    OP_COPY_GROUP, OP_BULK_GROUP, OP_WGMMA_GROUP,
} Operation;

// The modifiers of which an instruction takes at most one.
typedef enum Mode {
    MODE_NONE,
    MODE_EQ, MODE_NE, MODE_LT, MODE_LE, MODE_GT, MODE_GE, MODE_LO, MODE_LS, MODE_HI, MODE_HS,
    MODE_EQU, MODE_NEU, MODE_LTU, MODE_LEU, MODE_GTU, MODE_GEU, MODE_NUM, MODE_NAN,
    MODE_FINITE, MODE_INFINITE, MODE_NORMAL, MODE_SUBNORMAL,
    MODE_WIDE, MODE_LEFT, MODE_RIGHT, MODE_SHIFT_AMOUNT, MODE_APPROXIMATE,
    MODE_UP, MODE_DOWN, MODE_BUTTERFLY, MODE_INDEX, MODE_ALL, MODE_ANY, MODE_UNIFORM, MODE_BALLOT, MODE_POPC,
    MODE_TO, MODE_PARITY, MODE_EXPECT, MODE_NO_INCREMENT, MODE_NO_COMPLETION, MODE_READ, MODE_MULTICAST,
    MODE_ONLY_L2, MODE_XOR_SIGN,
} Mode;
// clang-format on

// The families of types that a product takes. The last three have block scales.
// clang-format off
typedef enum ProductKind {
    KIND_NONE, KIND_F16, KIND_TF32, KIND_I8, KIND_F8F6F4, KIND_MXF8F6F4, KIND_MXF4, KIND_MXF4NVF4, KINDS
} ProductKind;

// Lanes by bits of tensor memory: for tcgen05.ld and st, and then for tcgen05.cp.
typedef enum MoveShape {
    MOVE_NONE, MOVE_32X32, MOVE_16X64, MOVE_16X128, MOVE_16X256, MOVE_16X32X2,
    MOVE_128X256, MOVE_128X128, MOVE_64X128, MOVE_32X128,
} MoveShape;
// clang-format on

// The quarters of tensor memory that get the same rows from a tcgen05.cp.
typedef enum Spread { SPREAD_NONE, SPREAD_02_13, SPREAD_01_23, SPREAD_ALL } Spread;

enum { ORDER_STRONG = 1, ORDER_ACQUIRE = 2, ORDER_RELEASE = 4 };
enum { SCOPE_DEVICE, SCOPE_BLOCK, SCOPE_CLUSTER };

// How many lanes must reach an instruction together.
typedef enum Convergence {
    CONVERGE_NONE,
    CONVERGE_MEMBERS, // those of the mask in its last operand
    CONVERGE_LIVE,    // those that have not exited
    CONVERGE_WARP     // all 32
} Convergence;

typedef struct Machine Machine;
typedef void Executor(Machine *machine);

typedef struct Opcode {
    const char *name;
    Executor *execute;
    Operation operation;
    int type_count;
    // One letter each. Written: d a register, D also a vector, p also a pair `a|b`. Read: s a value, S also a vector,
    // n also a negated predicate, a an address, t an address with coordinates, l a label, N either S or n, A either
    // a or s. Those after ? are optional.
    const char *operands;
    const char *words; // the types and modifiers that it takes, each with a space after it
    Convergence convergence;
} Opcode;

typedef struct Form {
    const char *mnemonic;
    const Opcode *opcode;
    const PtxType *types[MAX_TYPES];
    Space spaces[2];
    bool column_major[2];
    int type_count, space_count, layout_count, m, n, k;
    uint8_t mode, combine, rounding, order, scope;
    uint8_t count; // of a vector's elements, of matrices, or of a tensor's modes
    uint8_t integral, flush, saturate, finite, relu, keeps_nan, absolute, clamp, transposed, has_policy, non_coherent;
    uint8_t kind, is_scaled, scale_count, scale_block; // the count is of the scales along k in one product
    uint8_t group, move, spread, packs;                // the group is of one block or two
} Form;

typedef struct Operand {
    Slot *slots;    // an address has its base, and then any coordinates
    int64_t offset; // of an address; for a label, the instruction's number
    uint16_t count;
    bool written, negated, is_predicate, call_parameter, is_address;
} Operand;

typedef struct Location {
    uint32_t file, line, column; // in the source; the line is 0 where none is known
    uint32_t ptx_line;
} Location;

typedef struct Instruction {
    const Form *form;
    Operand *operands;
    int operand_count;
    Slot guard; // SINK_SLOT if there is none
    bool guard_negated;
    Location location;
} Instruction;

// clang-format off
typedef enum Special {
    // These have an x, a y and a z.
    SPECIAL_TID, SPECIAL_NTID, SPECIAL_CTAID, SPECIAL_NCTAID,
    SPECIAL_CLUSTERID, SPECIAL_NCLUSTERID, SPECIAL_CLUSTER_CTAID, SPECIAL_CLUSTER_NCTAID,
    // These do not.
    SPECIAL_LANEID, SPECIAL_WARPID, SPECIAL_CLUSTER_CTARANK, SPECIAL_CLUSTER_NCTARANK, SPECIAL_DYNAMIC_SMEM_SIZE,
    SPECIAL_SHARED_BASE,
} Special;
// clang-format on

typedef struct SpecialUse {
    Special special;
    int axis;
    Slot slot;
} SpecialUse;

typedef struct Parameter {
    uint32_t offset, bytes;
} Parameter;

typedef struct Entry {
    const char *name;
    Instruction *instructions;
    Row *constants;
    SpecialUse *specials;
    Parameter *parameters;
    uint32_t instruction_count, constant_count, special_count, parameter_count, register_count;
    uint32_t parameter_bytes, local_bytes;
    uint32_t required_threads[3], most_threads[3], cluster[3], most_registers[3], fewest_blocks[3]; // 0 if not stated
    uint32_t registers_asked; // by its largest setmaxnreg
    uint8_t tcgen_group;      // the .cta_group of its tcgen05 instructions
    bool has_wgmma;
} Entry;

struct SimModule {
    Pool pool;
    Table entries;        // Entry, by name
    Table files;          // path, by number
    SimBuffer *variables; // in .global, which the simulator keeps read-only
    uint32_t variable_count;
    long target; // 80 for sm_80; 0 if it is not stated
};

const char *sim_file_of(const SimModule *module, const Location *location); // NULL if it is not known
const PtxType *sim_find_type(const char *name, size_t length);

// Under the kinds f8f6f4 and mxf8f6f4, an e2m1 takes the middle of a byte. Its packed type is the plain e2m1.
const PtxType *sim_type_in_kind(ProductKind kind, const PtxType *type);
const PtxType *sim_packed_type(const PtxType *type);

// Fills in the form for its mnemonic. Returns NULL, or the part of the mnemonic that is at fault.
const char *sim_decode_form(Form *form);

#endif
