// A C program that runs the GEMM and checks it: on the GPU where there is one, and on the simulator otherwise.
//
//     tlc gemm.tl -o gemm.ptx
//     cc gemm_host.c $(pkg-config --cflags --libs tl) -o gemm_host && ./gemm_host gemm.ptx
//
// tl_run copies the host arrays to the GPU and back. A program whose tensors are already there calls tl_launch.
#include <stdio.h>
#include <stdlib.h>
#include <tl.h>

enum { M = 150, N = 130, K = 72 };

static uint16_t f16_of(unsigned whole) { // exact below 2048
    if (!whole) return 0;
    int exponent = 0;
    while (whole >> (exponent + 1)) exponent++;
    return (uint16_t)((exponent + 15) << 10 | ((whole << (10 - exponent)) & 0x3ff));
}

static unsigned a_at(int m, int k) {
    return (unsigned)(m * 7 + k * k) % 5;
}

static unsigned b_at(int n, int k) {
    return (unsigned)(n * k + n / 3) % 4;
}

static TlError *multiply(TlModule *module, const uint16_t *a, const uint16_t *b, uint16_t *c) {
    TlKernel *gemm;
    TlError *error = tl_find_kernel(module, "gemm", &gemm);
    if (error) return error;
    TlArgument arguments[] = {tl_matrix(a, TL_F16, M, K), tl_matrix(b, TL_F16, N, K), tl_matrix(c, TL_F16, M, N)};
    error = tl_run(gemm, arguments, 3, NULL);
    if (!error || error->kind != TL_ERROR_NO_GPU) return error;
    printf("using the simulator: %s\n", error->message);
    tl_error_free(error);
    return tl_simulate(gemm, arguments, 3, NULL);
}

int main(int count, char **words) {
    static uint16_t a[M * K], b[N * K], c[M * N];
    for (int i = 0; i < M * K; i++) a[i] = f16_of(a_at(i / K, i % K));
    for (int i = 0; i < N * K; i++) b[i] = f16_of(b_at(i / K, i % K));

    TlModule *module;
    TlError *error = tl_load_file(count > 1 ? words[1] : "gemm.ptx", &module);
    if (!error) error = multiply(module, a, b, c);
    tl_free(module);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        tl_error_free(error);
        return EXIT_FAILURE;
    }

    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        unsigned sum = 0;
        for (int k = 0; k < K; k++) sum += a_at(i / N, k) * b_at(i % N, k);
        wrong += c[i] != f16_of(sum);
    }
    printf("%d of %d elements are wrong\n", wrong, M * N);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
