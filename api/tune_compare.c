// Integers must be equal. Floats may differ by a small part of their own size plus the tensor's typical size, since a
// sum that cancels keeps the rounding of its terms, and a kernel may round to bf16 on the way to a wider result.
#include "api/tune_compare.h"

#include <math.h>
#include <string.h>

#include "runtime/element.h"

enum { SCALE_SAMPLES = 4099, CHUNK_ELEMENTS = 16 };

static double value_at(TlType type, const void *data, int64_t offset) {
    return element_decode(type, element_load(type, data, offset));
}

static double typical_size(const TlArgument *tensor, const void *data) {
    int64_t count = element_count(tensor), taken = 0;
    double squares = 0;
    for (int64_t i = 0; i < count; i += count / SCALE_SAMPLES + 1) {
        double value = value_at(tensor->type, data, element_offset(tensor, i));
        if (!isfinite(value)) continue;
        squares += value * value;
        taken++;
    }
    return taken ? sqrt(squares / (double)taken) : 0;
}

bool results_agree(const TlArgument *tensor, const void *expected, const void *actual) {
    size_t bytes = tl_tensor_bytes(tensor);
    if (!memcmp(expected, actual, bytes)) return true;
    TlType type = tensor->type;
    if (!element_is_float(type)) return false;
    int64_t width = tl_type_bits(type) / 8, count = (int64_t)bytes / width;
    double tolerance = width == 1 ? 1.0 / 4 : 1.0 / 64, typical = typical_size(tensor, expected);
    for (int64_t start = 0; start < count; start += CHUNK_ELEMENTS) {
        int64_t end = start + CHUNK_ELEMENTS < count ? start + CHUNK_ELEMENTS : count;
        if (!memcmp((const char *)expected + start * width, (const char *)actual + start * width,
                    (size_t)((end - start) * width)))
            continue;
        for (int64_t i = start; i < end; i++) {
            double want = value_at(type, expected, i), got = value_at(type, actual, i);
            bool close = isfinite(want) && fabs(got - want) <= tolerance * (fabs(want) + typical);
            if (!close && want != got && !(isnan(want) && isnan(got))) return false;
        }
    }
    return true;
}
