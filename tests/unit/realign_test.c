// Aligned copies of misaligned operands, on the mock driver.
#include "runtime/element.h"
#include "tests/unit/mock_support.h"

enum { M = 35, K = 261, PITCH = K + 2, N = 2 };

static const char source[] = "const T = f16;\n"
                             "const SUM = if T == s8 { s32 } else { if T == f16 { f32 } else { T } };\n"
                             "kernel product(A: T[M,K], B: T[N,K], out C: f64[M,N]) threads(128) {\n"
                             "    reg acc: SUM[64,8] = 0;\n"
                             "    for k in 0..ceil_div(K,32) stages(2) {\n"
                             "        mma(acc, tile(A, (64,32), (0,k)), tile(B, (8,32), (0,k)));\n"
                             "    }\n"
                             "    copy(f64(acc), tile(C, (64,8), (0,0)));\n"
                             "}\n";

static TlModule *module;
static TlArgument arguments[3];

static void compile_for(TlType type) {
    char define[16];
    snprintf(define, sizeof define, "T=%s", tl_type_name(type));
    succeeds(tl_compile(&(TlSource){.text = source, .defines = (const char *[]){define}, .define_count = 1}, &module));
    size_t bytes = (size_t)tl_type_bits(type) / 8;
    arguments[0] = tl_matrix(on_gpu(0, ((M - 1) * PITCH + K) * bytes), type, M, K);
    arguments[0].strides[0] = PITCH;
    arguments[1] = tl_matrix(on_gpu(0, bytes * N * K), type, N, K);
    arguments[2] = tl_matrix(on_gpu(0, sizeof(double) * M * N), TL_F64, M, N);
}

static void tear_down(void) {
    tl_free(module);
    assert_nothing_is_left();
}

// Checks a product of new operands on a stream, and gives the number of launches that it took.
static int launches_for_product(CudaId stream) {
    static unsigned seed;
    int values[2][M][K] = {0};
    for (int side = 0; side < 2; side++)
        for (int row = 0; row < arguments[side].shape[0]; row++)
            for (int k = 0; k < K; k++) {
                const TlArgument *operand = &arguments[side];
                values[side][row][k] = rand_r(&seed) % 9 - 4;
                element_store(operand->type, (void *)operand->data, row * operand->strides[0] + k,
                              element_encode(operand->type, values[side][row][k]));
            }
    int before = mock.launches;
    TlKernel *kernel;
    succeeds(tl_find_kernel(module, NULL, &kernel));
    succeeds(tl_launch(kernel, arguments, 3, &(TlLaunch){.stream = &(struct CUstream_st){stream, false}}));
    for (int at = 0; at < M * N; at++) {
        int sum = 0;
        for (int k = 0; k < K; k++) sum += values[0][at / N][k] * values[1][at % N][k];
        ck_assert_double_eq(((const double *)arguments[2].data)[at], sum);
    }
    return mock.launches - before;
}

START_TEST(the_large_operand_is_copied_for_each_launch) {
    compile_for((TlType[]){TL_S8, TL_F16, TL_F32, TL_F64}[_i]);
    ck_assert_int_eq(tl_kernel_count(module), 1);
    for (int i = 0; i < 2; i++) ck_assert_int_eq(launches_for_product(1), 2);
}
END_TEST

// Its leading modes may lie in any order. But one that repeats would grow in a copy.
START_TEST(an_operand_of_rank_4_is_copied) {
    enum { RANK = 4, ROWS = 16, DEPTH = 45, BATCHES = 12 };
    static const char batched[] = "kernel product(A: f16[U,V,16,K], out C: f32[U,V,16,16]) grid(U,V) {\n"
                                  "    let a = tile(A[block.x,block.y,_,_], (16,48), (0,0));\n"
                                  "    reg acc: f32[16,16] = 0;\n"
                                  "    for i in 0..1 stages(2) { shared s: f16[16,48] = a; mma(acc, s, s); }\n"
                                  "    C[block.x,block.y,_,_] = acc;\n"
                                  "}\n";
    static const int64_t steps[][2] = {{3, 1}, {1, 4}, {1, 0}}; // between batches
    succeeds(tl_compile(&(TlSource){.text = batched}, &module));
    int64_t strides[] = {steps[_i][0] * ROWS * DEPTH, steps[_i][1] * ROWS * DEPTH, DEPTH, 1};
    void *a = on_gpu(0, (size_t)BATCHES * ROWS * DEPTH * 2);
    float *c = on_gpu(0, sizeof(float) * BATCHES * ROWS * ROWS);
    for (int at = 0; at < BATCHES * ROWS * DEPTH; at++) element_store(TL_F16, a, at, element_encode(TL_F16, at % 7));
    TlArgument tensors[] = {tl_tensor(a, TL_F16, RANK, (int64_t[]){4, 3, ROWS, DEPTH}, strides),
                            tl_tensor(c, TL_F32, RANK, (int64_t[]){4, 3, ROWS, ROWS}, NULL)};
    int before = mock.launches;
    succeeds(tl_launch(tl_kernel_at(module, 0), tensors, 2, NULL));
    ck_assert_int_eq(mock.launches - before, _i < 2 ? 2 : 1);
    for (int at = 0; at < BATCHES * ROWS * ROWS; at++) {
        int batch = at / (ROWS * ROWS);
        int64_t first = batch / 3 * strides[0] + batch % 3 * strides[1], sum = 0;
        for (int k = 0; k < DEPTH; k++)
            sum += (first + at / ROWS % ROWS * strides[2] + k) % 7 * ((first + at % ROWS * strides[2] + k) % 7);
        ck_assert_float_eq(c[at], (float)sum);
    }
}
END_TEST

// Data picks one matrix of the pool for each row of X. Only the shape of X matters here.
START_TEST(a_pool_is_copied_only_if_it_has_no_more_items_than_there_are_rows) {
    enum { POOL = 12, ROWS = 16, DEPTH = 45 };
    static const char pooled[] =
        "kernel product(A: f16[G,16,K], X: f16[U,K], picks: s32[U], out C: f32[U,16,16]) grid(U) {\n"
        "    let a = tile(A[picks[block.x],_,_], (16,48), (0,0));\n"
        "    reg acc: f32[16,16] = 0;\n"
        "    for i in 0..1 stages(2) { shared s: f16[16,48] = a; mma(acc, s, s); }\n"
        "    C[block.x,_,_] = acc;\n"
        "}\n";
    succeeds(tl_compile(&(TlSource){.text = pooled}, &module));
    int count = POOL - 1 + _i, *picks = on_gpu(0, sizeof(int) * (size_t)count);
    void *a = on_gpu(0, (size_t)POOL * ROWS * DEPTH * 2);
    float *c = on_gpu(0, sizeof(float) * (size_t)count * ROWS * ROWS);
    for (int item = 0; item < POOL; item++)
        for (int at = 0; at < ROWS * DEPTH; at++)
            element_store(TL_F16, a, item * ROWS * DEPTH + at, element_encode(TL_F16, item));
    for (int i = 0; i < count; i++) picks[i] = POOL - 1 - i;
    TlArgument tensors[] = {tl_tensor(a, TL_F16, 3, (int64_t[]){POOL, ROWS, DEPTH}, NULL),
                            tl_matrix(a, TL_F16, count, DEPTH), tl_vector(picks, TL_S32, count),
                            tl_tensor(c, TL_F32, 3, (int64_t[]){count, ROWS, ROWS}, NULL)};
    int before = mock.launches;
    succeeds(tl_launch(tl_kernel_at(module, 0), tensors, 4, NULL));
    ck_assert_int_eq(mock.launches - before, count < POOL ? 1 : 2);
    for (int at = 0; at < count * ROWS * ROWS; at++) {
        int item = picks[at / (ROWS * ROWS)];
        ck_assert_float_eq(c[at], (float)(item * item * DEPTH));
    }
}
END_TEST

START_TEST(preparing_loads_the_copier_too) {
    compile_for(TL_F16);
    succeeds(tl_launch(tl_kernel_at(module, 0), arguments, 3, &(TlLaunch){.prepare_only = true}));
    ck_assert(mock.loads == 2 && mock.launches == 0);
    ck_assert(launches_for_product(1) == 2 && mock.loads == 2);
}
END_TEST

START_TEST(a_kernel_does_without_a_copier_that_refuses) {
    compile_for(TL_F16);
    succeeds(edit_module(&module, "(P <= ", "(P >= "));
    for (int i = 0; i < 2; i++) ck_assert_int_eq(launches_for_product(1), 1);
}
END_TEST

START_TEST(a_kernel_does_without_a_copy_that_has_no_room) {
    compile_for(TL_F16);
    ck_assert_int_eq(launches_for_product(1), 2);
    mock.free_bytes = 1024;
    ck_assert(launches_for_product(2) == 1 && launches_for_product(3) == 1);
}
END_TEST

START_TEST(a_detour_must_have_the_kernels_parameters) {
    compile_for(TL_F16);
    fails(edit_module(&module, "detour product$aligned$A", "detour realign$16"), TL_ERROR_FORMAT, "cannot stand for");
}
END_TEST

// Version 0.1.0 wrote this file from the source above, with a hint to realign.
START_TEST(a_file_of_the_first_release_still_runs) {
    compile_for(TL_F16);
    tl_free(module);
    succeeds(tl_load_file("tests/mock/version1_realign.ptx", &module));
    ck_assert_ptr_nonnull(strstr(tl_ptx(module), "realign A when"));
    for (int i = 0; i < 2; i++) ck_assert_int_eq(launches_for_product(1), 1);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("realign");
    tcase_add_checked_fixture(cases, NULL, tear_down);
    tcase_add_loop_test(cases, the_large_operand_is_copied_for_each_launch, 0, 4);
    tcase_add_loop_test(cases, an_operand_of_rank_4_is_copied, 0, 3);
    tcase_add_loop_test(cases, a_pool_is_copied_only_if_it_has_no_more_items_than_there_are_rows, 0, 2);
    tcase_add_test(cases, preparing_loads_the_copier_too);
    tcase_add_test(cases, a_kernel_does_without_a_copier_that_refuses);
    tcase_add_test(cases, a_kernel_does_without_a_copy_that_has_no_room);
    tcase_add_test(cases, a_detour_must_have_the_kernels_parameters);
    tcase_add_test(cases, a_file_of_the_first_release_still_runs);
    return run_cases("realign", cases);
}
