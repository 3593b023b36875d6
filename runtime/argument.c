// Makes and measures TlArguments.
#include "runtime/tl.h"

TlArgument tl_tensor(const void *data, TlType type, int rank, const int64_t *shape, const int64_t *strides) {
    TlArgument tensor = {.type = type, .rank = rank, .data = (void *)data};
    if (rank > TL_MAX_RANK) return tensor; // the launch refuses its rank by name
    uint64_t dense = 1;
    for (int mode = rank - 1; mode >= 0; mode--) {
        tensor.shape[mode] = shape[mode];
        tensor.strides[mode] = strides ? strides[mode] : (int64_t)dense;
        dense *= (uint64_t)shape[mode];
    }
    return tensor;
}

TlArgument tl_vector(const void *data, TlType type, int64_t length) {
    return tl_tensor(data, type, 1, &length, NULL);
}

TlArgument tl_matrix(const void *data, TlType type, int64_t rows, int64_t columns) {
    return tl_tensor(data, type, 2, (int64_t[]){rows, columns}, NULL);
}

TlArgument tl_integer(int64_t value) {
    return (TlArgument){.type = TL_S64, .rank = TL_SCALAR_RANK, .integer = value};
}

TlArgument tl_real(double value) {
    return (TlArgument){.type = TL_F64, .rank = TL_SCALAR_RANK, .real = value};
}

size_t tl_tensor_bytes(const TlArgument *tensor) {
    if (tensor->rank == TL_SCALAR_RANK) return 0;
    uint64_t span = 1;
    for (int mode = 0; mode < tensor->rank; mode++) {
        if (tensor->shape[mode] == 0) return 0;
        span += ((uint64_t)tensor->shape[mode] - 1) * (uint64_t)tensor->strides[mode];
    }
    return (span * (uint64_t)tl_type_bits(tensor->type) + 7) / 8;
}

TlArgument tl_packed(const TlArgument *tensor) {
    TlArgument packed = *tensor;
    int bits = tl_type_bits(tensor->type);
    if (bits == 0 || bits >= 8) return packed;
    int per_byte = 8 / bits;
    packed.type = TL_U8;
    for (int mode = 0; mode < tensor->rank; mode++) {
        if (tensor->strides[mode] == 1)
            packed.shape[mode] = (tensor->shape[mode] + per_byte - 1) / per_byte;
        else
            packed.strides[mode] /= per_byte;
    }
    return packed;
}
