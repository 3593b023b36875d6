// tcgen05.mma. One thread issues the whole product, for its block or for a pair. In a pair each block has half of the
// rows of A and of D, and holds half of the columns of B, which both use. Row r and column n of a block's D lie at:
//
//   128 rows to a block     lane r, column n
//   64 rows, one block      lane r % 16 + 32 (r / 16), from lane 0 or 16, column n
//   64 rows, in a pair      lane r, column n for the first half of the columns, and lane 64 + r for the second half
//
// An A in tensor memory has each row in the lanes of that row of D. The scales of line i lie in column i / 32 and lane
// i % 32 of every quarter, one to a byte.
#include "sim/descriptor.h"
#include "sim/tensor_memory.h"

#include <math.h>
#include <string.h>

enum { OPERAND_D, OPERAND_A, OPERAND_B, OPERAND_SHAPE, OPERAND_MASK, OPERAND_SCALES = OPERAND_MASK };
enum { MAX_COLUMNS = 256, MAX_K = 64, A_COLUMNS = DEPTH_BYTES / sizeof(uint32_t), PANEL = MAX_K * PRODUCT_COLUMNS };

// The instruction descriptor, and the operands that are the same for both blocks.
typedef struct Product {
    const PtxType *d, *types[2], *scale;
    uint32_t m, n, k, rows; // `rows` are those of one block
    bool is_transposed[2], is_negated, saturates, keeps_d;
    uint32_t scale_bytes[2]; // the first that is used, in each cell
    int d_exponent;
    Access read;
} Product;

// The 16 lanes of D that are computed at once.
typedef struct Band {
    Block *block;
    uint32_t lane, first_row, first_column, columns;
} Band;

static const PtxType *listed_type(Machine *machine, const char *name, uint32_t code, const char *matrix) {
    if (!name)
        sim_fault(machine,
                  "the instruction descriptor gives %s type %u, which the simulator does not know in this kind", matrix,
                  code);
    return sim_find_type(name, strlen(name));
}

static void read_types(Machine *machine, uint32_t bits, Product *product) {
    static const char *const factors[KINDS][8] = {[KIND_F16] = {"f16", "bf16"},
                                                  [KIND_TF32] = {[2] = "tf32"},
                                                  [KIND_I8] = {"u8", "s8"},
                                                  [KIND_F8F6F4] = {"e4m3", "e5m2", [5] = "e2m1"},
                                                  [KIND_MXF8F6F4] = {"e4m3", "e5m2", [5] = "e2m1"},
                                                  [KIND_MXF4] = {[1] = "e2m1"},
                                                  [KIND_MXF4NVF4] = {[1] = "e2m1"}};
    static const char *const sums[KINDS][4] = {[KIND_F16] = {"f16", "f32"},
                                               [KIND_TF32] = {[1] = "f32"},
                                               [KIND_I8] = {[2] = "s32"},
                                               [KIND_F8F6F4] = {"f16", "f32"}};
    const Form *form = machine->form;
    for (int i = 0; i < 2; i++) {
        uint32_t code = bits >> (7 + 3 * i) & 7;
        product->types[i] =
            sim_type_in_kind(form->kind, listed_type(machine, factors[form->kind][code], code, i ? "B" : "A"));
    }
    product->d = listed_type(machine, form->is_scaled ? "f32" : sums[form->kind][bits >> 4 & 3], bits >> 4 & 3, "D");
    if (!sim_operands_multiply(product->d, product->types[0], product->types[1]))
        sim_fault(machine, "there is no product of %s and %s into %s", product->types[0]->name, product->types[1]->name,
                  product->d->name);
    if (!form->is_scaled) return;
    product->scale = listed_type(machine, bits >> 23 & 1 ? "ue8m0" : "ue4m3", 0, "the scales");
    if (!sim_scales_exist(form, product->scale))
        sim_fault(machine, "this product takes no scales of %s", product->scale->name);
    product->scale_bytes[0] = bits >> 29 & 3;
    product->scale_bytes[1] = bits >> 4 & 3;
    if ((product->scale_bytes[0] | product->scale_bytes[1]) % form->scale_count)
        sim_fault(machine, "the scales must start at a multiple of %d bytes in their cell", form->scale_count);
}

static bool has_shape(const Form *form, const Product *product) {
    bool is_coarse = (form->kind == KIND_I8 && (form->group == 2 || product->n > 32)) ||
                     (product->is_transposed[1] && product->types[1]->bits == 8);
    uint32_t step = PRODUCT_COLUMNS * form->group * (is_coarse ? 2 : 1);
    bool has_rows =
        product->rows == TENSOR_LANES || (product->rows == TENSOR_LANES / 2 && (!form->is_scaled || form->group == 2));
    return has_rows && product->n && product->n <= MAX_COLUMNS && product->n % step == 0;
}

static Product read_product(Machine *machine) {
    const Form *form = machine->form;
    uint32_t bits = (uint32_t)sim_source(machine, OPERAND_SHAPE)[machine->lane];
    // These are reserved, or are for sparse products, .ws or a depth of 96.
    uint32_t unknown = form->is_scaled ? 0x8700004f : form->kind == KIND_I8 ? 0xe0806047 : 0xe080004f;
    if (bits & unknown) sim_fault(machine, "bits 0x%x of the instruction descriptor must be 0", bits & unknown);
    Product product = {.m = (bits >> 24 & 31) << 4,
                       .n = (bits >> 17 & 63) << 3,
                       .is_transposed = {bits >> 15 & 1, bits >> 16 & 1},
                       .is_negated = (bits >> 13 ^ bits >> 14) & 1,
                       .saturates = bits >> 3 & 1,
                       .read = sim_access_now(machine, STREAM_TCGEN, ACCESS_READ)};
    read_types(machine, bits, &product);
    product.k = 8 * DEPTH_BYTES / (uint32_t)product.types[0]->bits;
    product.rows = product.m / form->group;
    if (!has_shape(form, &product))
        sim_fault(machine, "there is no such product of %u rows by %u columns", product.m, product.n);
    if ((product.is_transposed[0] || product.is_transposed[1]) && product.types[0]->bits == 4)
        sim_fault(machine, "the operands of this kind must be K-major");
    if (product.is_transposed[0] && sim_operand(machine, OPERAND_A)->is_address)
        sim_fault(machine, "an A in tensor memory must be K-major");

    int keeps = form->is_scaled ? OPERAND_SCALES + 2 : OPERAND_MASK + (sim_operand(machine, OPERAND_MASK)->count > 1);
    if (!sim_has_operand(machine, keeps)) sim_fault(machine, "this instruction needs %d operands", keeps + 1);
    product.keeps_d = sim_predicate(machine, keeps) >> machine->lane & 1;
    uint64_t exponent = sim_source(machine, keeps + 1)[machine->lane];
    if (exponent > (form->kind == KIND_F16 || form->kind == KIND_TF32 ? 15 : 0))
        sim_fault(machine, "this product cannot scale D by 2^-%u", (unsigned)exponent);
    product.d_exponent = -(int)exponent;
    return product;
}

static void read_shared(Machine *machine, const Product *product, int operand, const Block *block, uint32_t first_line,
                        uint32_t lines, Panels to) {
    Descriptor matrix = sim_tcgen_descriptor(machine, sim_source(machine, operand)[machine->lane]);
    const PtxType *type = product->types[operand - OPERAND_A];
    matrix.rank = block->rank;
    matrix.is_mn_major = product->is_transposed[operand - OPERAND_A];
    if (matrix.swizzles_pairs != (matrix.is_mn_major && type->bits == 32))
        sim_fault(machine, "an MN-major operand of 32 bits needs swizzle mode 1, and no other operand may have it");
    sim_read_lines(machine, &matrix, type, &product->read, first_line, lines, to);
}

static void read_tensor_a(Machine *machine, const Product *product, Band band, float a[BAND_LANES][MAX_K]) {
    uint32_t address = (uint32_t)sim_address(machine, OPERAND_A), column = (uint16_t)address;
    if (address >> LANE_SHIFT != (uint32_t)sim_address(machine, OPERAND_D) >> LANE_SHIFT)
        sim_fault(machine, "A and D must start at the same lane of tensor memory");
    sim_touch_tensor(machine, (TensorSpan){band.block, band.lane, BAND_LANES, column, A_COLUMNS}, &product->read, 0);
    Decoder decoder = sim_decoder(machine, product->types[0]);
    uint32_t width = (uint32_t)product->types[0]->bits;
    for (uint32_t row = 0; row < BAND_LANES; row++) {
        const uint32_t *cells = &band.block->tensor_memory->cells[band.lane + row][column];
        for (uint32_t k = 0; k < product->k; k++)
            a[row][k] = sim_decode(decoder, cells[k * width / 32] >> k * width % 32);
    }
}

// Reads the scales of A (side 0) or B from one quarter, and checks the copies in the other quarters that need them.
static void read_scales(Machine *machine, const Product *product, int side, Band band, uint32_t first, uint32_t lines,
                        float (*scales)[MAX_SCALES]) {
    // The top two bits of the address repeat the byte in the instruction descriptor, if anything.
    uint32_t address = (uint32_t)sim_address(machine, OPERAND_SCALES + side) << 2 >> 2;
    uint32_t copies = side && band.columns < product->n ? TENSOR_LANES / 2 : TENSOR_LANES;
    TensorSpan span = {band.block, (address >> LANE_SHIFT) + band.lane / copies * copies, copies,
                       (uint16_t)address + first / QUARTER_LANES, (lines + QUARTER_LANES - 1) / QUARTER_LANES};
    sim_touch_tensor(machine, span, &product->read, 0);
    Decoder decoder = sim_decoder(machine, product->scale);
    int count = machine->form->scale_count;
    uint32_t shift = 8 * product->scale_bytes[side], mask = (uint32_t)sim_low_bits(8 * count);
    for (uint32_t i = 0; i < lines; i++) {
        uint32_t lane = span.lane + (first + i) % QUARTER_LANES, column = span.column + i / QUARTER_LANES;
        uint32_t bits = band.block->tensor_memory->cells[lane][column] >> shift & mask;
        for (uint32_t copy = lane + QUARTER_LANES; copy < span.lane + copies; copy += QUARTER_LANES)
            if ((band.block->tensor_memory->cells[copy][column] >> shift & mask) != bits)
                sim_fault(
                    machine,
                    "the scales of %s differ between lanes %u and %u of tensor memory, but each quarter needs a copy",
                    side ? "B" : "A", lane, copy);
        for (int j = 0; j < count; j++) scales[i][j] = sim_decode(decoder, bits >> 8 * j);
    }
}

// The optional vector after the instruction descriptor has a bit for each lane that is left as it is.
static uint32_t skipped_lanes(Machine *machine, Band band) {
    if (sim_operand(machine, OPERAND_MASK)->count == 1) return 0;
    uint32_t group = machine->form->group, lane = band.block->rank % group * TENSOR_LANES + band.lane;
    const Slot *words = sim_vector(machine, OPERAND_MASK, (int)group * TENSOR_LANES / 32);
    return (uint32_t)sim_row(machine, words[lane / 32])[machine->lane] >> lane % 32;
}

static void add_row(const Product *product, uint32_t *cells, const float *sums) {
    if (product->d->format == NUMBER_F32 && !product->d_exponent) {
        float values[PRODUCT_COLUMNS] = {0};
        if (product->keeps_d) memcpy(values, cells, sizeof values);
        for (int i = 0; i < PRODUCT_COLUMNS; i++) values[i] += sums[i];
        memcpy(cells, values, sizeof values);
        return;
    }
    for (int i = 0; i < PRODUCT_COLUMNS; i++) {
        uint64_t old = product->keeps_d ? cells[i] : 0;
        if (product->d_exponent)
            old = sim_encode_float(product->d, ldexp(sim_decode_float(product->d, old), product->d_exponent));
        cells[i] = (uint32_t)sim_accumulate(product->d, product->saturates, old, sums[i]);
    }
}

static void multiply_band(Machine *machine, const Product *product, Band band, const float *b) {
    uint32_t address = (uint32_t)sim_address(machine, OPERAND_D);
    TensorSpan span = {band.block, band.lane, BAND_LANES, (uint16_t)address, band.columns};
    Access write = product->read;
    write.kind = ACCESS_WRITE;
    if (product->keeps_d) sim_require_tensor_written(machine, span);
    // The number is equal for two products just if they have one accumulator and one shape.
    sim_touch_tensor(machine, span, &write, span.column | product->n << 9 | product->k << 18 | product->m / 64 << 25);

    float a[BAND_LANES][MAX_K], a_scales[BAND_LANES][MAX_SCALES], b_scales[MAX_COLUMNS][MAX_SCALES];
    if (sim_operand(machine, OPERAND_A)->is_address)
        read_tensor_a(machine, product, band, a);
    else
        read_shared(machine, product, OPERAND_A, band.block, band.first_row, BAND_LANES,
                    (Panels){a[0], (size_t)CORE_LINES * MAX_K, MAX_K, 1});
    for (uint32_t row = 0; product->is_negated && row < BAND_LANES; row++)
        for (uint32_t k = 0; k < product->k; k++) a[row][k] = -a[row][k];
    if (product->scale) {
        read_scales(machine, product, 0, band, band.first_row, BAND_LANES, a_scales);
        read_scales(machine, product, 1, band, 0, band.columns, b_scales);
    }
    uint32_t skipped = skipped_lanes(machine, band);
    for (uint32_t column = 0; column < band.columns; column += PRODUCT_COLUMNS) {
        Terms terms = {a[0],
                       b + (size_t)(band.first_column + column) / PRODUCT_COLUMNS * PANEL,
                       MAX_K,
                       BAND_LANES,
                       (int)product->k,
                       machine->form->scale_count,
                       a_scales,
                       b_scales + column};
        Sums sums;
        sim_sum_terms(&terms, sums);
        for (uint32_t row = 0; row < BAND_LANES; row++)
            if (!(skipped >> row & 1))
                add_row(product, &band.block->tensor_memory->cells[band.lane + row][span.column + column], sums[row]);
    }
}

static void multiply(Machine *machine) {
    Product product = read_product(machine);
    uint32_t group = machine->form->group, first_lane = (uint32_t)sim_address(machine, OPERAND_D) >> LANE_SHIFT;
    bool uses_half = product.m == TENSOR_LANES / 2, is_folded = !uses_half && product.rows < TENSOR_LANES;
    if (first_lane && (!uses_half || first_lane != BAND_LANES))
        sim_fault(machine, "the D of a product of %u rows cannot start at lane %u", product.m, first_lane);
    float b[MAX_COLUMNS / PRODUCT_COLUMNS * PANEL];
    for (uint32_t i = 0, lines = product.n / group; i < group; i++)
        read_shared(machine, &product, OPERAND_B, sim_group_block(machine, (int)i), 0, lines,
                    (Panels){b + (size_t)i * lines * MAX_K, PANEL, 1, PRODUCT_COLUMNS});
    for (uint32_t i = 0; i < group; i++)
        for (uint32_t lane = first_lane; lane < TENSOR_LANES; lane += uses_half ? QUARTER_LANES : BAND_LANES) {
            Band band = {sim_group_block(machine, (int)i), lane, lane % product.rows, 0, product.n};
            if (uses_half) band.first_row = lane / QUARTER_LANES * BAND_LANES;
            if (is_folded) {
                band.columns = product.n / 2;
                band.first_column = lane / product.rows * band.columns;
            }
            multiply_band(machine, &product, band, b);
        }
}

void sim_tensor_mma(Machine *machine) {
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) multiply(machine);
}
