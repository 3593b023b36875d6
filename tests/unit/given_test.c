// Kernels whose constants come from the arguments, through the C API on the mock driver.
#include "tests/unit/mock_support.h"

static const char source[] = "const T;  const N;  const K;\n"
                             "kernel scale(X: T[N], out Y: T[N]) threads(32) { Y[_] = X[_] * K + N; }\n";

static TlModule *module;
static TlKernel *scale;

static void set_up(void) {
    succeeds(tl_compile(&(TlSource){.text = source}, &module));
    succeeds(tl_find_kernel(module, NULL, &scale));
}

static void tear_down(void) {
    tl_free(module);
    assert_nothing_is_left();
}

START_TEST(each_set_of_values_is_compiled_once) {
    int32_t *x = on_gpu(0, 64), *y = on_gpu(0, 64);
    x[0] = 10;
    for (int round = 0; round < 3; round++)
        for (int n = 1; n <= 4; n++) {
            TlArgument arguments[] = {tl_vector(x, TL_S32, n), tl_vector(y, TL_S32, n), tl_integer(round % 2)};
            succeeds(tl_launch(scale, arguments, 3, NULL));
            ck_assert_int_eq(y[0], 10 * (round % 2) + n);
        }
    ck_assert_int_eq(mock.loads, 8);
    fails(tl_launch(scale, (TlArgument[]){tl_vector(x, TL_S32, 1)}, 1, NULL), TL_ERROR_ARGUMENT, "takes 3 arguments");
}
END_TEST

START_TEST(outputs_are_inferred_and_host_arrays_run) {
    int count;
    const TlParameter *parameters = tl_parameters(scale, &count);
    ck_assert(count == 3 && parameters[1].type == TL_NO_TYPE && parameters[2].role == TL_EXTENT);
    float x[] = {1, 2}, y[2] = {0};
    TlArgument arguments[3] = {tl_vector(x, TL_F32, 2)};
    succeeds(tl_infer(scale, arguments, 3, &(TlExtent){"K", 5}, 1));
    ck_assert(arguments[1].type == TL_F32 && arguments[1].shape[0] == 2 && arguments[2].integer == 5);
    arguments[1].data = y;
    succeeds(_i ? tl_simulate(scale, arguments, 3, NULL) : tl_run(scale, arguments, 3, NULL));
    ck_assert(y[0] == 7 && y[1] == 12);

    TlKernel *by_arguments, *by_name;
    succeeds(tl_specialize(scale, arguments, 3, NULL, 0, &by_arguments));
    TlConstant constants[] = {{"T", .type = TL_F32}, {"N", .value = 2}, {"K", .value = 5}};
    succeeds(tl_specialize(scale, NULL, 0, constants, 3, &by_name));
    ck_assert_ptr_eq(by_arguments, by_name);
    ck_assert_ptr_nonnull(strstr(tl_ptx(tl_module_of(by_name)), "tensor X in f32 shape(2)"));
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("given");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, each_set_of_values_is_compiled_once);
    tcase_add_loop_test(cases, outputs_are_inferred_and_host_arrays_run, 0, 2);
    return run_cases("given", cases);
}
