// tl_compile on a machine whose two GPUs differ.
#include <string.h>

#include "tests/unit/mock_support.h"

static const char source[] = "kernel first(out Y: f32[1]) threads(32) { Y[0] = 1; }\n"
                             "kernel twice(X: f32[4], out Y: f32[4]) threads(32) { Y = 2 * X; }";

static void launch_on(TlKernel *kernel, int ordinal, const TlLaunch *launch, const char *target) {
    float *x = on_gpu(ordinal, 16), *y = on_gpu(ordinal, 16);
    for (int i = 0; i < 4; i++) x[i] = (float)i;
    succeeds(tl_launch(kernel, (TlArgument[]){tl_vector(x, TL_F32, 4), tl_vector(y, TL_F32, 4)}, 2, launch));
    ck_assert(y[3] == 6);
    ck_assert_ptr_nonnull(strstr(mock.last_text, target));
}

START_TEST(each_gpu_runs_the_code_for_its_own_target) {
    mock.second_capability = 75;
    TlModule *module;
    TlKernel *twice;
    succeeds(tl_compile(&(TlSource){.text = source, .arch = _i ? "native" : NULL}, &module));
    succeeds(tl_find_kernel(module, "twice", &twice));
    ck_assert_ptr_nonnull(strstr(tl_ptx(module), ".target sm_90a\n"));
    launch_on(twice, 0, NULL, ".target sm_90a\n");
    launch_on(twice, 1, _i ? &(TlLaunch){.device = TL_GPU(1)} : NULL, ".target sm_75\n");
    tl_free(module);
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_named_target_serves_every_gpu) {
    mock.second_capability = 86;
    TlModule *module;
    TlKernel *twice;
    succeeds(tl_compile(&(TlSource){.text = source, .arch = "sm_80"}, &module));
    succeeds(tl_find_kernel(module, "twice", &twice));
    for (int ordinal = 0; ordinal < MOCK_GPUS; ordinal++) launch_on(twice, ordinal, NULL, ".target sm_80\n");
    tl_free(module);
    assert_nothing_is_left();
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("mock");
    tcase_add_loop_test(cases, each_gpu_runs_the_code_for_its_own_target, 0, 2);
    tcase_add_test(cases, a_named_target_serves_every_gpu);
    return run_cases("native", cases);
}
