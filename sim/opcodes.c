// The instructions, types and modifiers that the simulator knows, and the decoding of a mnemonic against them. The
// first row that takes every word of a mnemonic wins. A word that a row takes and no table defines is only a hint.
#include "sim/executors.h"

#include <stdlib.h>
#include <string.h>

static const PtxType types[] = {
    {"pred", 1, 1, CLASS_BITS, 0},
    {"b1", 1, 1, CLASS_BITS, 0},
    {"b8", 8, 1, CLASS_BITS, 0},
    {"b16", 16, 1, CLASS_BITS, 0},
    {"b32", 32, 1, CLASS_BITS, 0},
    {"b64", 64, 1, CLASS_BITS, 0},
    {"u4", 4, 1, CLASS_UNSIGNED, 0},
    {"u8", 8, 1, CLASS_UNSIGNED, 0},
    {"u16", 16, 1, CLASS_UNSIGNED, 0},
    {"u32", 32, 1, CLASS_UNSIGNED, 0},
    {"u64", 64, 1, CLASS_UNSIGNED, 0},
    {"s4", 4, 1, CLASS_SIGNED, 0},
    {"s8", 8, 1, CLASS_SIGNED, 0},
    {"s16", 16, 1, CLASS_SIGNED, 0},
    {"s32", 32, 1, CLASS_SIGNED, 0},
    {"s64", 64, 1, CLASS_SIGNED, 0},
    {"e2m1", 4, 1, CLASS_FLOAT, NUMBER_E2M1},
    {"e2m1x2", 4, 2, CLASS_FLOAT, NUMBER_E2M1},
    {"ue8m0", 8, 1, CLASS_FLOAT, NUMBER_E8M0},
    {"ue8m0x2", 8, 2, CLASS_FLOAT, NUMBER_E8M0},
    {"ue4m3", 7, 1, CLASS_FLOAT, NUMBER_E4M3},
    {"e4m3", 8, 1, CLASS_FLOAT, NUMBER_E4M3},
    {"e4m3x2", 8, 2, CLASS_FLOAT, NUMBER_E4M3},
    {"e5m2", 8, 1, CLASS_FLOAT, NUMBER_E5M2},
    {"e5m2x2", 8, 2, CLASS_FLOAT, NUMBER_E5M2},
    {"f16", 16, 1, CLASS_FLOAT, NUMBER_F16},
    {"f16x2", 16, 2, CLASS_FLOAT, NUMBER_F16},
    {"bf16", 16, 1, CLASS_FLOAT, NUMBER_BF16},
    {"bf16x2", 16, 2, CLASS_FLOAT, NUMBER_BF16},
    {"tf32", 32, 1, CLASS_FLOAT, NUMBER_TF32},
    {"f32", 32, 1, CLASS_FLOAT, NUMBER_F32},
    {"f32x2", 32, 2, CLASS_FLOAT, NUMBER_F32},
    {"f64", 64, 1, CLASS_FLOAT, NUMBER_F32},
};

static const struct {
    const char *name;
    Space space;
} spaces[] = {{"global", SPACE_GLOBAL},           {"shared", SPACE_SHARED}, {"shared::cta", SPACE_SHARED},
              {"shared::cluster", SPACE_CLUSTER}, {"local", SPACE_LOCAL},   {"param", SPACE_PARAM}};

#define SETS(field, value) offsetof(Form, field), value

// clang-format off
static const struct {
    const char *name;
    size_t field;
    uint8_t value;
} modifiers[] = {
    {"eq", SETS(mode, MODE_EQ)}, {"ne", SETS(mode, MODE_NE)}, {"lt", SETS(mode, MODE_LT)}, {"le", SETS(mode, MODE_LE)},
    {"gt", SETS(mode, MODE_GT)}, {"ge", SETS(mode, MODE_GE)}, {"lo", SETS(mode, MODE_LO)}, {"ls", SETS(mode, MODE_LS)},
    {"hi", SETS(mode, MODE_HI)}, {"hs", SETS(mode, MODE_HS)}, {"equ", SETS(mode, MODE_EQU)},
    {"neu", SETS(mode, MODE_NEU)}, {"ltu", SETS(mode, MODE_LTU)}, {"leu", SETS(mode, MODE_LEU)},
    {"gtu", SETS(mode, MODE_GTU)}, {"geu", SETS(mode, MODE_GEU)}, {"num", SETS(mode, MODE_NUM)},
    {"nan", SETS(mode, MODE_NAN)}, {"wide", SETS(mode, MODE_WIDE)}, {"l", SETS(mode, MODE_LEFT)},
    {"r", SETS(mode, MODE_RIGHT)}, {"shiftamt", SETS(mode, MODE_SHIFT_AMOUNT)},
    {"approx", SETS(mode, MODE_APPROXIMATE)}, {"up", SETS(mode, MODE_UP)}, {"down", SETS(mode, MODE_DOWN)},
    {"bfly", SETS(mode, MODE_BUTTERFLY)}, {"idx", SETS(mode, MODE_INDEX)}, {"all", SETS(mode, MODE_ALL)},
    {"any", SETS(mode, MODE_ANY)}, {"uni", SETS(mode, MODE_UNIFORM)}, {"ballot", SETS(mode, MODE_BALLOT)},
    {"popc", SETS(mode, MODE_POPC)}, {"to", SETS(mode, MODE_TO)}, {"parity", SETS(mode, MODE_PARITY)},
    {"expect_tx", SETS(mode, MODE_EXPECT)}, {"noinc", SETS(mode, MODE_NO_INCREMENT)}, {"read", SETS(mode, MODE_READ)},
    {"multicast::cluster", SETS(mode, MODE_MULTICAST)}, {"finite", SETS(mode, MODE_FINITE)},
    {"infinite", SETS(mode, MODE_INFINITE)}, {"number", SETS(mode, MODE_NUM)}, {"notanumber", SETS(mode, MODE_NAN)},
    {"normal", SETS(mode, MODE_NORMAL)}, {"subnormal", SETS(mode, MODE_SUBNORMAL)},
    {"noComplete", SETS(mode, MODE_NO_COMPLETION)}, {"cg", SETS(mode, MODE_ONLY_L2)},
    {"xorsign", SETS(mode, MODE_XOR_SIGN)}, {"abs", SETS(absolute, true)},

    {"add", SETS(combine, OP_ADD)}, {"min", SETS(combine, OP_MIN)}, {"max", SETS(combine, OP_MAX)},
    {"and", SETS(combine, OP_AND)}, {"or", SETS(combine, OP_OR)}, {"xor", SETS(combine, OP_XOR)},
    {"inc", SETS(combine, OP_INC)}, {"dec", SETS(combine, OP_DEC)}, {"exch", SETS(combine, OP_EXCH)},
    {"cas", SETS(combine, OP_CAS)},

    {"rna", SETS(rounding, ROUND_NEAREST_AWAY)}, {"rz", SETS(rounding, ROUND_TOWARD_ZERO)},
    {"rm", SETS(rounding, ROUND_DOWN)}, {"rp", SETS(rounding, ROUND_UP)}, {"rni", SETS(integral, true)},
    {"rzi", SETS(integral, true)}, {"rzi", SETS(rounding, ROUND_TOWARD_ZERO)},
    {"rmi", SETS(integral, true)}, {"rmi", SETS(rounding, ROUND_DOWN)},
    {"rpi", SETS(integral, true)}, {"rpi", SETS(rounding, ROUND_UP)},

    {"relaxed", SETS(order, ORDER_STRONG)}, {"volatile", SETS(order, ORDER_STRONG)},
    {"acquire", SETS(order, ORDER_STRONG | ORDER_ACQUIRE)}, {"release", SETS(order, ORDER_STRONG | ORDER_RELEASE)},
    {"acq_rel", SETS(order, ORDER_STRONG | ORDER_ACQUIRE | ORDER_RELEASE)},
    {"cta", SETS(scope, SCOPE_BLOCK)}, {"cluster", SETS(scope, SCOPE_CLUSTER)},

    {"v2", SETS(count, 2)}, {"v4", SETS(count, 4)}, {"v8", SETS(count, 8)},
    {"x1", SETS(count, 1)}, {"x2", SETS(count, 2)}, {"x4", SETS(count, 4)},
    {"x8", SETS(count, 8)}, {"x16", SETS(count, 16)}, {"x32", SETS(count, 32)}, {"x64", SETS(count, 64)},
    {"x128", SETS(count, 128)},
    {"1d", SETS(count, 1)}, {"2d", SETS(count, 2)}, {"3d", SETS(count, 3)}, {"4d", SETS(count, 4)},
    {"5d", SETS(count, 5)},

    {"ftz", SETS(flush, true)}, {"sat", SETS(saturate, true)}, {"satfinite", SETS(finite, true)},
    {"relu", SETS(relu, true)}, {"NaN", SETS(keeps_nan, true)}, {"clamp", SETS(clamp, true)},
    {"trans", SETS(transposed, true)}, {"L2::cache_hint", SETS(has_policy, true)}, {"nc", SETS(non_coherent, true)},

    {"kind::f16", SETS(kind, KIND_F16)}, {"kind::tf32", SETS(kind, KIND_TF32)}, {"kind::i8", SETS(kind, KIND_I8)},
    {"kind::f8f6f4", SETS(kind, KIND_F8F6F4)}, {"kind::mxf8f6f4", SETS(kind, KIND_MXF8F6F4)},
    {"kind::mxf4", SETS(kind, KIND_MXF4)}, {"kind::mxf4nvf4", SETS(kind, KIND_MXF4NVF4)},
    {"block_scale", SETS(is_scaled, true)}, {"block16", SETS(scale_block, 16)}, {"block32", SETS(scale_block, 32)},
    {"scale_vec::1X", SETS(scale_count, 1)}, {"scale_vec::2X", SETS(scale_count, 2)},
    {"scale_vec::4X", SETS(scale_count, 4)},

    {"cta_group::1", SETS(group, 1)}, {"cta_group::2", SETS(group, 2)},
    {"32x32b", SETS(move, MOVE_32X32)}, {"16x64b", SETS(move, MOVE_16X64)}, {"16x128b", SETS(move, MOVE_16X128)},
    {"16x256b", SETS(move, MOVE_16X256)}, {"16x32bx2", SETS(move, MOVE_16X32X2)},
    {"128x256b", SETS(move, MOVE_128X256)}, {"128x128b", SETS(move, MOVE_128X128)},
    {"64x128b", SETS(move, MOVE_64X128)}, {"32x128b", SETS(move, MOVE_32X128)},
    {"warpx2::02_13", SETS(spread, SPREAD_02_13)}, {"warpx2::01_23", SETS(spread, SPREAD_01_23)},
    {"warpx4", SETS(spread, SPREAD_ALL)}, {"pack::16b", SETS(packs, true)}, {"unpack::16b", SETS(packs, true)},
};

#define INTEGERS "u16 u32 u64 s16 s32 s64 "
#define BITS "b16 b32 b64 "
#define HALVES "f16 f16x2 bf16 bf16x2 "
#define FLOATS "f32 f64 ftz " HALVES
#define COMPARED "eq ne lt le gt ge and or xor "
#define UNORDERED "equ neu ltu leu gtu geu num nan "
#define ROUNDED "rn rz rm rp "
#define STORED "b8 u8 s8 f32 f64 v2 v4 " BITS INTEGERS
#define SHARED "shared shared::cta "
#define SCOPES "cta cluster gpu sys "
#define ORDERS "relaxed acquire release acq_rel " SCOPES
#define PREFETCHES "L2::64B L2::128B L2::256B L2::cache_hint "
#define CACHED "weak volatile relaxed cg cs L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last " \
    "L1::no_allocate global local param shared::cluster " SHARED SCOPES
#define ATOMIC "global shared::cluster add min max and or xor inc dec noftz L2::cache_hint v2 v4 v8 " \
    "b32 b64 u32 u64 s32 s64 f32 f64 " HALVES SHARED ORDERS
#define MATRIX "sync aligned m8n8 x1 x2 x4 trans b16 " SHARED
#define TENSOR "1d 2d 3d 4d 5d tile "
#define BULK_STORE "global shared::cta bulk_group L2::cache_hint "
#define BULK_LOAD "global shared::cta shared::cluster mbarrier::complete_tx::bytes multicast::cluster L2::cache_hint "
#define MULTIPLIED "sync aligned SHAPE f16 bf16 tf32 f32 e4m3 e5m2 s8 u8 b1 s32 satfinite and popc "
#define SCALED "kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4 block_scale scale_vec::1X scale_vec::2X scale_vec::4X "
#define GROUPS "cta_group::1 cta_group::2 "
#define COLLECTORS "collector::a::fill collector::a::use collector::a::lastuse collector::a::discard "
#define TENSOR_MOVE "sync aligned b32 32x32b 16x64b 16x128b 16x256b 16x32bx2 x1 x2 x4 x8 x16 x32 x64 x128 "
#define MBARRIER "b64 " SHARED

static const Opcode opcodes[] = {
    {"add", sim_arithmetic, OP_ADD, 1, "dss", INTEGERS "sat ", 0},
    {"sub", sim_arithmetic, OP_SUB, 1, "dss", INTEGERS "sat ", 0},
    {"mul", sim_arithmetic, OP_MUL, 1, "dss", INTEGERS "lo hi wide ", 0},
    {"mad", sim_arithmetic, OP_MAD, 1, "dsss", INTEGERS "lo hi wide ", 0},
    {"div", sim_arithmetic, OP_DIV, 1, "dss", INTEGERS, 0},
    {"rem", sim_arithmetic, OP_REM, 1, "dss", INTEGERS, 0},
    {"min", sim_arithmetic, OP_MIN, 1, "dss", INTEGERS, 0},
    {"max", sim_arithmetic, OP_MAX, 1, "dss", INTEGERS, 0},
    {"abs", sim_arithmetic, OP_ABS, 1, "ds", "s16 s32 s64 ", 0},
    {"neg", sim_arithmetic, OP_NEG, 1, "ds", "s16 s32 s64 ", 0},
    {"dp4a", sim_arithmetic, OP_DP4A, 2, "dsss", "u32 s32 ", 0},
    {"dp2a", sim_arithmetic, OP_DP2A, 2, "dsss", "u32 s32 lo hi ", 0},
    {"sad", sim_arithmetic, OP_SAD, 1, "dsss", INTEGERS, 0},
    {"and", sim_bitwise, OP_AND, 1, "dnn", BITS "pred ", 0},
    {"or", sim_bitwise, OP_OR, 1, "dnn", BITS "pred ", 0},
    {"xor", sim_bitwise, OP_XOR, 1, "dnn", BITS "pred ", 0},
    {"not", sim_bitwise, OP_NOT, 1, "dn", BITS "pred ", 0},
    {"shl", sim_bitwise, OP_SHL, 1, "dss", BITS, 0},
    {"shr", sim_bitwise, OP_SHR, 1, "dss", BITS INTEGERS, 0},
    {"shf", sim_bitwise, OP_SHF, 1, "dsss", "b32 l r clamp wrap ", 0},
    {"bfe", sim_bitwise, OP_BFE, 1, "dsss", "u32 u64 s32 s64 ", 0},
    {"bfi", sim_bitwise, OP_BFI, 1, "dssss", "b32 b64 ", 0},
    {"bmsk", sim_bitwise, OP_BMSK, 1, "dss", "b32 clamp wrap ", 0},
    {"szext", sim_bitwise, OP_SZEXT, 1, "dss", "u32 s32 clamp wrap ", 0},
    {"prmt", sim_bitwise, OP_PRMT, 1, "dsss", "b32 ", 0},
    {"lop3", sim_bitwise, OP_LOP3, 1, "dssss", "b32 ", 0},
    {"popc", sim_bitwise, OP_POPC, 1, "ds", "b32 b64 ", 0},
    {"clz", sim_bitwise, OP_CLZ, 1, "ds", "b32 b64 ", 0},
    {"brev", sim_bitwise, OP_BREV, 1, "ds", "b32 b64 ", 0},
    {"bfind", sim_bitwise, OP_BFIND, 1, "ds", "u32 u64 s32 s64 shiftamt ", 0},
    {"selp", sim_bitwise, OP_SELP, 1, "dssn", BITS INTEGERS "f32 f64 ", 0},
    {"mov", sim_move, 0, 1, "DS", BITS INTEGERS "f32 f64 pred ", 0},
    {"setp", sim_compare, 0, 1, "pss?n", COMPARED BITS INTEGERS "lo ls hi hs ", 0},
    {"setp", sim_compare, 0, 1, "pss?n", COMPARED FLOATS UNORDERED, 0},
    {"set", sim_set_mask, 0, 2, "dss?n", COMPARED BITS INTEGERS FLOATS UNORDERED "lo ls hi hs ", 0},

    {"add", sim_float, OP_ADD, 1, "dss", FLOATS ROUNDED "f32x2 sat ", 0},
    {"sub", sim_float, OP_SUB, 1, "dss", FLOATS ROUNDED "f32x2 sat ", 0},
    {"mul", sim_float, OP_MUL, 1, "dss", FLOATS ROUNDED "f32x2 sat ", 0},
    {"fma", sim_float, OP_MAD, 1, "dsss", FLOATS ROUNDED "f32x2 sat relu ", 0},
    {"mad", sim_float, OP_MAD, 1, "dsss", "f32 f64 ftz sat " ROUNDED, 0},
    {"div", sim_float, OP_DIV, 1, "dss", "f32 f64 ftz approx full " ROUNDED, 0},
    {"min", sim_float, OP_MIN, 1, "dss?s", FLOATS "NaN xorsign abs ", 0},
    {"max", sim_float, OP_MAX, 1, "dss?s", FLOATS "NaN xorsign abs ", 0},
    {"abs", sim_float, OP_ABS, 1, "ds", FLOATS, 0},
    {"neg", sim_float, OP_NEG, 1, "ds", FLOATS, 0},
    {"copysign", sim_float, OP_COPYSIGN, 1, "dss", "f32 f64 ", 0},
    {"rcp", sim_float, OP_RCP, 1, "ds", "f32 f64 ftz approx " ROUNDED, 0},
    {"sqrt", sim_float, OP_SQRT, 1, "ds", "f32 f64 ftz approx " ROUNDED, 0},
    {"rsqrt", sim_float, OP_RSQRT, 1, "ds", "f32 f64 ftz approx ", 0},
    {"ex2", sim_float, OP_EX2, 1, "ds", "f32 ftz approx " HALVES, 0},
    {"lg2", sim_float, OP_LG2, 1, "ds", "f32 ftz approx ", 0},
    {"sin", sim_float, OP_SIN, 1, "ds", "f32 ftz approx ", 0},
    {"cos", sim_float, OP_COS, 1, "ds", "f32 ftz approx ", 0},
    {"tanh", sim_float, OP_TANH, 1, "ds", "f32 approx " HALVES, 0},
    {"testp", sim_classify, 0, 1, "ds", "f32 f64 finite infinite number notanumber normal subnormal ", 0},
    {"cvt.pack.sat", sim_pack, 0, 2, "dss", "u16 s16 s32 ", 0},
    {"cvt.pack.sat", sim_pack, 0, 3, "dsss", "u4 s4 u8 s8 s32 b32 ", 0},
    {"cvt", sim_convert, 0, 2, "ds?s",
     "u8 s8 tf32 e2m1x2 ue8m0x2 e4m3x2 e5m2x2 rna rni rzi rmi rpi sat satfinite relu " INTEGERS FLOATS ROUNDED, 0},

    {"shfl.sync", sim_shuffle, 0, 1, "pssss", "b32 up down bfly idx ", CONVERGE_MEMBERS},
    {"vote.sync", sim_vote, 0, 1, "dns", "pred b32 all any uni ballot ", CONVERGE_MEMBERS},
    {"redux.sync", sim_reduce, 0, 1, "dss", "u32 s32 b32 add min max and or xor ", CONVERGE_MEMBERS},
    {"redux.sync", sim_reduce, 0, 1, "dss", "f32 min max abs NaN ", CONVERGE_MEMBERS},
    {"elect.sync", sim_elect, 0, 0, "ps", "", CONVERGE_MEMBERS},
    {"activemask", sim_active_mask, 0, 1, "d", "b32 ", 0},
    {"movmatrix", sim_move_matrix, 0, 1, "ds", "sync aligned m8n8 trans b16 ", CONVERGE_WARP},

    {"ld", sim_load_store, OP_LOAD, 1, "Da?s", STORED CACHED PREFETCHES "acquire nc ca lu cv ", 0},
    {"st", sim_load_store, OP_STORE, 1, "aS?s", STORED CACHED "L2::cache_hint release wb wt ", 0},
    {"st.async", sim_store_async, 0, 1, "aSa",
     "weak shared::cluster mbarrier::complete_tx::bytes v2 v4 b32 b64 u32 u64 s32 s64 f32 f64 ", 0},
    {"cvta", sim_convert_address, 0, 1, "ds", "to u64 global local param shared::cluster " SHARED, 0},
    {"mapa", sim_map_address, 0, 1, "dss", "shared::cluster u32 u64 ", 0},
    {"ldmatrix", sim_matrix_access, OP_LOAD, 1, "Da", MATRIX, CONVERGE_WARP},
    {"stmatrix", sim_matrix_access, OP_STORE, 1, "aS", MATRIX, CONVERGE_WARP},
    {"atom", sim_atomic, OP_LOAD, 1, "DaS?ss", ATOMIC "exch cas b16 ", 0},
    {"red", sim_atomic, OP_STORE, 1, "aS?s", ATOMIC, 0},
    {"prefetch", sim_nothing, 0, 0, "a", "global local param L1 L2 L2::evict_last L2::evict_normal tensormap ", 0},
    {"createpolicy.fractional", sim_move, 0, 1, "d?s",
     "b64 L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged ", 0},

    {"cp.async", sim_copy, 0, 0, "aas?ns", SHARED PREFETCHES "ca cg global ", 0},
    {"cp.async.commit_group", sim_commit_group, OP_COPY_GROUP, 0, "", "", 0},
    {"cp.async.wait_group", sim_wait_group, OP_COPY_GROUP, 0, "s", "", 0},
    {"cp.async.wait_all", sim_wait_group, OP_WAIT_ALL, 0, "", "", 0},
    {"cp.async.mbarrier.arrive", sim_copy_arrive, 0, 1, "a", MBARRIER "noinc ", 0},
    {"cp.async.bulk.tensor", sim_bulk_store, OP_TMA_TENSOR, 0, "ta?s", TENSOR BULK_STORE, 0},
    {"cp.async.bulk.tensor", sim_bulk_load, OP_TMA_TENSOR, 0, "ata?ss", TENSOR BULK_LOAD GROUPS, 0},
    {"cp.reduce.async.bulk.tensor", sim_bulk_store, OP_TMA_TENSOR, 0, "ta?s", TENSOR BULK_STORE "add min max and or xor ", 0},
    {"cp.async.bulk", sim_bulk_store, 0, 0, "aas?s", BULK_STORE, 0},
    {"cp.async.bulk", sim_bulk_load, 0, 0, "aasa?ss", BULK_LOAD, 0},
    {"cp.async.bulk.prefetch.L2.global", sim_nothing, 0, 0, "as?s", "L2::cache_hint ", 0},
    {"cp.async.bulk.prefetch.tensor", sim_nothing, 0, 0, "t?s", TENSOR "L2 global L2::cache_hint ", 0},
    {"cp.async.bulk.commit_group", sim_commit_group, OP_BULK_GROUP, 0, "", "", 0},
    {"cp.async.bulk.wait_group", sim_wait_group, OP_BULK_GROUP, 0, "s", "read ", 0},

    {"mma", sim_mma, 0, 4, "DSSS", MULTIPLIED "row col f64 s4 u4 xor rn ", CONVERGE_WARP},
    {"mma", sim_mma, 0, 4, "DSSS", "sync aligned SHAPE row col kind::f8f6f4 f16 f32 e4m3 e5m2 e2m1 ", CONVERGE_WARP},
    {"mma", sim_mma, 0, 5, "DSSSsSsS", SCALED "sync aligned SHAPE row col f32 e4m3 e5m2 e2m1 ue8m0 ue4m3 ", CONVERGE_WARP},
    {"wgmma.mma_async", sim_wgmma, 0, 3, "DSsn?ssss", MULTIPLIED, CONVERGE_WARP},
    {"wgmma.fence", sim_wgmma_fence, 0, 0, "", "sync aligned ", CONVERGE_WARP},
    {"wgmma.commit_group", sim_commit_group, OP_WGMMA_GROUP, 0, "", "sync aligned ", CONVERGE_WARP},
    {"wgmma.wait_group", sim_wait_group, OP_WGMMA_GROUP, 0, "s", "sync aligned ", CONVERGE_WARP},

    {"tcgen05.alloc", sim_tensor_allocate, 0, 1, "as", GROUPS "sync aligned shared::cta b32 ", CONVERGE_WARP},
    {"tcgen05.dealloc", sim_tensor_free, 0, 1, "ss", GROUPS "sync aligned b32 ", CONVERGE_WARP},
    {"tcgen05.relinquish_alloc_permit", sim_tensor_relinquish, 0, 0, "", GROUPS "sync aligned ", CONVERGE_WARP},
    {"tcgen05.ld", sim_tensor_load_store, OP_LOAD, 1, "Da?s", TENSOR_MOVE "pack::16b ", CONVERGE_WARP},
    {"tcgen05.st", sim_tensor_load_store, OP_STORE, 1, "aS?S", TENSOR_MOVE "unpack::16b ", CONVERGE_WARP},
    {"tcgen05.cp", sim_tensor_copy, 0, 0, "as",
     GROUPS "128x256b 128x128b 64x128b 32x128b warpx2::02_13 warpx2::01_23 warpx4 ", 0},
    {"tcgen05.mma", sim_tensor_mma, 0, 0, "aAssN?ns", GROUPS COLLECTORS "kind::f16 kind::tf32 kind::i8 kind::f8f6f4 ", 0},
    {"tcgen05.mma", sim_tensor_mma, 0, 0, "aAssaan", GROUPS COLLECTORS SCALED "block16 block32 ", 0},
    {"tcgen05.commit", sim_tensor_commit, 0, 1, "a?s",
     GROUPS "mbarrier::arrive::one shared::cluster multicast::cluster b64 ", 0},
    {"tcgen05.wait::ld", sim_tensor_wait, OP_LOAD, 0, "", "sync aligned ", CONVERGE_WARP},
    {"tcgen05.wait::st", sim_tensor_wait, OP_STORE, 0, "", "sync aligned ", CONVERGE_WARP},
    {"tcgen05.fence::before_thread_sync", sim_tensor_fence_before, 0, 0, "", "", 0},
    {"tcgen05.fence::after_thread_sync", sim_tensor_fence_after, 0, 0, "", "", 0},

    {"bar.warp.sync", sim_warp_barrier, 0, 0, "s", "", CONVERGE_MEMBERS},
    {"barrier.cluster.arrive", sim_cluster_barrier, OP_ARRIVE, 0, "", "release relaxed aligned ", CONVERGE_LIVE},
    {"barrier.cluster.wait", sim_cluster_barrier, OP_WAIT, 0, "", "acquire aligned ", CONVERGE_LIVE},
    {"bar", sim_barrier, OP_WAIT, 0, "s?s", "cta sync ", CONVERGE_LIVE},
    {"bar", sim_barrier, OP_ARRIVE, 0, "ss", "cta arrive ", CONVERGE_LIVE},
    {"bar", sim_barrier, OP_REDUCE, 1, "dsn?n", "cta red popc and or u32 pred ", CONVERGE_LIVE},
    {"barrier", sim_barrier, OP_WAIT, 0, "s?s", "cta sync aligned ", CONVERGE_LIVE},
    {"barrier", sim_barrier, OP_ARRIVE, 0, "ss", "cta arrive aligned ", CONVERGE_LIVE},
    {"barrier", sim_barrier, OP_REDUCE, 1, "dsn?n", "cta red popc and or u32 pred aligned ", CONVERGE_LIVE},
    {"mbarrier.init", sim_mbarrier_init, 0, 1, "as", MBARRIER, 0},
    {"mbarrier.inval", sim_mbarrier_invalidate, 0, 1, "a", MBARRIER, 0},
    {"mbarrier.arrive", sim_mbarrier_arrive, 0, 1, "da?s",
     MBARRIER "shared::cluster expect_tx noComplete release relaxed cta cluster ", 0},
    {"mbarrier.expect_tx", sim_mbarrier_expect, 0, 1, "as", MBARRIER "shared::cluster relaxed cta cluster ", 0},
    {"mbarrier.test_wait", sim_mbarrier_wait, 0, 1, "das", MBARRIER "parity acquire relaxed cta cluster ", 0},
    {"mbarrier.try_wait", sim_mbarrier_wait, 0, 1, "das?s", MBARRIER "parity acquire relaxed cta cluster ", 0},
    {"fence.proxy.async", sim_proxy_fence, 0, 0, "", "global shared::cta shared::cluster ", 0},
    {"fence.mbarrier_init.release.cluster", sim_barrier_init_fence, 0, 0, "", "", 0},
    {"fence", sim_fence, 0, 0, "", "sc acq_rel acquire release " SCOPES, 0},
    {"membar", sim_fence, 0, 0, "", "cta gl sys ", 0},

    {"bra", sim_branch, 0, 0, "l", "uni ", 0},
    {"brx.idx", sim_indexed_branch, 0, 0, "sl", "uni ", 0},
    {"branchtargets", sim_nothing, 0, 0, "", "", 0},
    {"ret", sim_exit, 0, 0, "", "uni ", 0},
    {"exit", sim_exit, 0, 0, "", "", 0},
    {"trap", sim_trap, 0, 0, "", "", 0},
    {"call", sim_print, 0, 0, "dS", "uni ", 0},
    {"scatter", sim_begin_scatter, 0, 0, "", "begin ", 0},
    {"scatter", sim_end_scatter, 0, 0, "", "end ", 0},
    {"pmevent", sim_nothing, 0, 0, "s", "mask ", 0},
    {"griddepcontrol.wait", sim_await_grids, 0, 0, "", "", 0},
    {"griddepcontrol.launch_dependents", sim_nothing, 0, 0, "", "", 0},
    {"nanosleep", sim_nothing, 0, 1, "s", "u32 ", 0},
    {"setmaxnreg", sim_set_register_count, 0, 1, "s", "inc dec sync aligned u32 ", CONVERGE_WARP},
};
// clang-format on

static bool is_named(const char *name, const char *word, size_t length) {
    return name[0] == word[0] && !strncmp(name, word, length) && !name[length];
}

const PtxType *sim_find_type(const char *name, size_t length) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_named(types[i].name, name, length)) return &types[i];
    return NULL;
}

static const PtxType e2m1_in_byte = {"e2m1", 8, 1, CLASS_FLOAT, NUMBER_E2M1};

const PtxType *sim_type_in_kind(ProductKind kind, const PtxType *type) {
    return type->format == NUMBER_E2M1 && (kind == KIND_F8F6F4 || kind == KIND_MXF8F6F4) ? &e2m1_in_byte : type;
}

const PtxType *sim_packed_type(const PtxType *type) {
    return type == &e2m1_in_byte ? sim_find_type(type->name, strlen(type->name)) : type;
}

static bool takes_word(const Opcode *opcode, const char *word, size_t length) {
    for (const char *at = opcode->words; *at; at = strchr(at, ' ') + 1)
        if (!strncmp(at, word, length) && at[length] == ' ') return true;
    return false;
}

static bool read_shape(Form *form, const char *word, size_t length) {
    int *extents[] = {&form->m, &form->n, &form->k};
    const char *at = word;
    for (int i = 0; i < 3; i++) {
        if (*at != "mnk"[i]) return false;
        char *end;
        long extent = strtol(at + 1, &end, 10);
        if (extent < 1 || extent > 256) return false;
        *extents[i] = (int)extent;
        at = end;
    }
    return at == word + length;
}

static bool apply_word(Form *form, const char *word, size_t length) {
    if (!takes_word(form->opcode, word, length))
        return strstr(form->opcode->words, "SHAPE ") && !form->m && read_shape(form, word, length);
    const PtxType *type = sim_find_type(word, length);
    if (type) {
        if (form->type_count == MAX_TYPES) return false;
        form->types[form->type_count++] = type;
    }
    if (is_named("row", word, length) || is_named("col", word, length)) {
        if (form->layout_count == 2) return false;
        form->column_major[form->layout_count++] = word[0] == 'c';
    }
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (!is_named(spaces[i].name, word, length)) continue;
        if (form->space_count == 2) return false;
        form->spaces[form->space_count++] = spaces[i].space;
    }
    for (size_t i = 0; i < COUNT_OF(modifiers); i++) {
        if (!is_named(modifiers[i].name, word, length)) continue;
        uint8_t *field = (uint8_t *)form + modifiers[i].field;
        if (*field) return false;
        *field = modifiers[i].value;
    }
    return true;
}

// Fills in what a product's kind implies. Returns false if its scales do not go with that kind.
static bool apply_kind(Form *form) {
    for (int i = 0; i < form->type_count; i++) form->types[i] = sim_type_in_kind(form->kind, form->types[i]);
    if (form->kind < KIND_MXF8F6F4) return !form->is_scaled && !form->scale_count && !form->scale_block;
    uint8_t depth = form->kind == KIND_MXF8F6F4 ? 32 : 64, usual = depth / 32;
    if (form->scale_block && form->scale_count) return false;
    if (form->scale_block) form->scale_count = depth / form->scale_block;
    if (form->kind == KIND_MXF4NVF4) return form->is_scaled && form->scale_count >= usual;
    if (!form->scale_count) form->scale_count = usual;
    return form->is_scaled && form->scale_count == usual;
}

// Some rows take words that do not all go together.
static bool exists(const Form *form) {
    Executor *execute = form->opcode->execute;
    if (execute != sim_bulk_load && !form->group && strstr(form->opcode->words, GROUPS)) return false;
    if (execute == sim_tensor_mma) return form->kind;
    if (execute == sim_tensor_load_store) return form->move;
    if (execute == sim_tensor_copy) return sim_tensor_copy_exists(form);
    if (execute == sim_mma) return sim_mma_exists(form);
    if (execute == sim_wgmma) return sim_wgmma_exists(form);
    return (execute != sim_bulk_load && execute != sim_bulk_store) || sim_bulk_copy_exists(form);
}

const char *sim_decode_form(Form *form) {
    const char *mnemonic = form->mnemonic, *furthest = mnemonic;
    for (const Opcode *opcode = opcodes; opcode < opcodes + COUNT_OF(opcodes); opcode++) {
        size_t length = 0;
        while (opcode->name[length] && opcode->name[length] == mnemonic[length]) length++;
        if (opcode->name[length] || (mnemonic[length] && mnemonic[length] != '.')) continue;
        *form = (Form){.mnemonic = mnemonic, .opcode = opcode};
        const char *at = mnemonic + length;
        for (; *at; at += 1 + length) {
            length = strcspn(at + 1, ".");
            if (!apply_word(form, at + 1, length)) break;
        }
        if (!*at && form->type_count == opcode->type_count) {
            if (!form->count) form->count = 1;
            return apply_kind(form) && exists(form) ? NULL : mnemonic;
        }
        if (at > furthest) furthest = at;
    }
    return furthest;
}
