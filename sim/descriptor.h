// A matrix in shared memory, as the descriptors of wgmma and tcgen05 give it. Its lines are the rows of A or the
// columns of B, and one product reads 32 bytes of each, in pieces of 16.
#ifndef TL_SIM_DESCRIPTOR_H
#define TL_SIM_DESCRIPTOR_H

#include "sim/memory.h"
#include "sim/product.h"

enum { PIECE_BYTES = 16, DEPTH_BYTES = 32, CORE_LINES = 8 };

typedef struct Descriptor {
    uint32_t rank; // of the block that holds the matrix
    uint32_t start, leading_bytes, stride_bytes, swizzle_bytes;
    bool swizzles_pairs; // of pieces, as a 32-bit MN-major operand needs
    bool is_mn_major;
} Descriptor;

// These decode a descriptor. The result is K-major and in the running block; callers may change both.
Descriptor sim_descriptor(Machine *machine, uint64_t bits);
Descriptor sim_tcgen_descriptor(Machine *machine, uint64_t bits);

// Reads the first bytes of a piece. In a K-major matrix a row is a line, and in an MN-major one it is a value of k.
const uint8_t *sim_read_piece(Machine *machine, const Descriptor *matrix, const Access *access, uint32_t row,
                              uint32_t piece, uint32_t bytes);

// Where the values of a matrix go: lines in groups of 8, each group laid out with the same two strides.
typedef struct Panels {
    float *values;
    size_t group_stride, line_stride, k_stride;
} Panels;

void sim_read_lines(Machine *machine, const Descriptor *matrix, const PtxType *type, const Access *access,
                    uint32_t first_line, uint32_t lines, Panels to);

#endif
