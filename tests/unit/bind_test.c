// The loader's arithmetic, with no device: header formulas, overlap, packed tensors, and shapes that are worked out.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/bind.h"
#include "runtime/element.h"
#include "runtime/overlap.h"
#include "tests/unit/unit.h"

static Header header;
static Binding binding;
static _Alignas(16) char memory[3][1024];

static const KernelHeader *kernel_with(const char *lines) {
    char text[1024];
    snprintf(
        text, sizeof text,
        "// tlc-ptx 1\n// target sm_80\n// kernel k\n// grid(1, 1, 1)\n// entry k threads(1) shared(0) when(1)\n%s",
        lines);
    header_free(&header);
    TlError *error = header_read(text, "test", &header);
    ck_assert_msg(!error, "%s", error ? error->message : "");
    return header.kernels;
}

static int64_t value_of(const char *name) {
    return binding.symbols.values[header_symbol(header.kernels, name)];
}

static void is_refused(TlError *error, const char *text) {
    ck_assert_msg(error && strstr(error->message, text), "%s", error ? error->message : "no error");
    tl_error_free(error);
}

START_TEST(formulas_floor_and_never_overflow_unnoticed) {
    static const char *const truths[] = {
        "-7 / 2 == -4 && -7 % 2 == 1 && -7 / 3 == -3 && -7 % 3 == 2 && 7 / -3 == -3 && 7 % -3 == -2",
        "1 + 2 * 3 << 1 == 14 && (6 & 3 ^ 1 | 8) == 11 && 10 - 3 - 2 == 5 && -9 >> 1 == -5",
        "(0 ? 1 : 0 ? 2 : 3) == 3 && min(2, -max(1, 4)) == -4 && !(1 > 2) && 2 <= 2 && 1 != 2",
        "(1 || 1 / 0) && !(0 && 1 / 0) && -9223372036854775808 < 0",
    };
    static const char *const faults[] = {"1 / 0", "1 << 63", "1 << -1", "4294967296 * 4294967296",
                                         "-9223372036854775808 / -1"};
    char line[256];
    for (size_t i = 0; i < sizeof truths / sizeof *truths; i++) {
        snprintf(line, sizeof line, "// require (%s) \"false\"", truths[i]);
        ck_assert_msg(!bind_arguments(&binding, kernel_with(line), NULL, 0, 1), "%s", truths[i]);
    }
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        snprintf(line, sizeof line, "// require ((%s) | 1) \"\\x22bad\\x22\"", faults[i]);
        is_refused(bind_arguments(&binding, kernel_with(line), NULL, 0, 1), "k: \"bad\"");
    }
}
END_TEST

static TlArgument random_tensor(unsigned *seed) {
    static const TlType types[] = {TL_S4, TL_U8, TL_F16, TL_F32};
    TlArgument tensor = {types[rand_r(seed) % 4], rand_r(seed) % 4, .data = memory[0] + rand_r(seed) % 12 * 4};
    for (int mode = 0; mode < tensor.rank; mode++) {
        tensor.shape[mode] = 1 + rand_r(seed) % 4;
        tensor.strides[mode] = rand_r(seed) % 20;
    }
    return tensor;
}

// Marks the tensor's nibbles, and returns whether it met one twice.
static bool mark(const TlArgument *tensor, bool *nibbles) {
    int width = tl_type_bits(tensor->type) / 4;
    bool twice = false;
    for (int64_t i = 0; i < element_count(tensor) * width; i++) {
        bool *at =
            nibbles + ((char *)tensor->data - memory[0]) * 2 + element_offset(tensor, i / width) * width + i % width;
        twice |= *at;
        *at = true;
    }
    return twice;
}

START_TEST(overlap_agrees_with_marking_every_element) {
    unsigned seed = 1;
    int wrong = 0;
    for (int trial = 0; trial < 20000; trial++) {
        TlArgument a = random_tensor(&seed), b = random_tensor(&seed);
        bool in_a[2 * sizeof *memory] = {0}, in_b[2 * sizeof *memory] = {0}, shared = false;
        wrong += mark(&a, in_a) != tensor_overlaps_itself(&a);
        mark(&b, in_b);
        for (size_t i = 0; i < sizeof in_a; i++) shared |= in_a[i] && in_b[i];
        wrong += shared != tensors_overlap(&a, &b);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(large_interleaved_slices_are_told_apart) {
    int64_t shape[] = {64, 100000, 128}, strides[] = {128, 3 * 64 * 128, 1}; // Q and K of a fused projection
    TlArgument q = tl_tensor((void *)4096, TL_BF16, 3, shape, strides), k = q;
    k.data = (void *)(4096 + 64 * 128 * 2);
    ck_assert(!tensors_overlap(&q, &k) && !tensor_overlaps_itself(&q));
    k.data = (void *)(4096 + 64 * 128 * 2 - 2);
    ck_assert(tensors_overlap(&q, &k));
}
END_TEST

START_TEST(packed_bytes_stand_for_their_elements) {
    const KernelHeader *kernel = kernel_with("// tensor W in s4 shape(N, K) stride(W.stride0, 1)\n"
                                             "// tensor X in f16 shape(K) stride(1)\n"
                                             "// tensor Y out s4 shape(N, K) stride(Y.stride0, 1)");
    TlArgument arguments[] = {tl_matrix(memory[0], TL_U8, 3, 4), tl_vector(memory[1], TL_F16, 7), {0}};
    TlArgument inferred[] = {arguments[0], arguments[1], {0}};
    ck_assert_ptr_null(bind_missing(kernel, inferred, 3, NULL, 0, false));
    arguments[2] = tl_packed(&inferred[2]);
    arguments[2].data = memory[2];
    ck_assert(arguments[2].type == TL_U8 && arguments[2].shape[1] == 4 && arguments[2].strides[0] == 4);
    ck_assert_ptr_null(bind_arguments(&binding, kernel, arguments, 3, 1));
    ck_assert(value_of("K") == 7 && value_of("W.stride0") == 8 && value_of("Y.stride0") == 8);
    arguments[1].shape[0] = 6;
    is_refused(bind_arguments(&binding, kernel, arguments, 3, 1), "W[N, K] has extent 8 in mode 1, but K is 6");
}
END_TEST

START_TEST(missing_tensors_follow_their_declared_layouts) {
    const KernelHeader *kernel =
        kernel_with("// tensor A out f32 shape(M, N) stride(1, A.stride1)\n"
                    "// tensor B out f32 shape(2, M, (N + EXTRA)) stride(B.stride0, pitch, 1)");
    TlArgument arguments[3] = {0};
    TlExtent extents[] = {{"M", 3}, {"N", 5}, {"pitch", 16}, {"EXTRA", 1}};
    is_refused(bind_missing(kernel, arguments, 3, extents, 3, false), "B needs EXTRA, which no argument gives");
    ck_assert_ptr_null(bind_missing(kernel, arguments, 3, extents, 4, false));
    ck_assert_mem_eq(arguments[0].strides, ((int64_t[]){1, 3}), 2 * sizeof(int64_t));
    ck_assert_mem_eq(arguments[1].strides, ((int64_t[]){48, 16, 1}), 3 * sizeof(int64_t));
    ck_assert(arguments[1].shape[2] == 6 && arguments[2].integer == 1);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("bind");
    tcase_add_test(cases, formulas_floor_and_never_overflow_unnoticed);
    tcase_add_test(cases, overlap_agrees_with_marking_every_element);
    tcase_add_test(cases, large_interleaved_slices_are_told_apart);
    tcase_add_test(cases, packed_bytes_stand_for_their_elements);
    tcase_add_test(cases, missing_tensors_follow_their_declared_layouts);
    return run_cases("bind", cases);
}
