// Launches vector_add with the CUDA driver alone. Its words are what bare_driver.sh read in the PTX file's header:
//     bare_driver IMAGE LENGTH ENTRY THREADS SHARED_BYTES BLOCKS PARAMETER...
// A parameter is X, Y, Z or a number.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static void check(CUresult result, const char *call) {
    if (!result) return;
    fprintf(stderr, "%s: error %d\n", call, result);
    exit(EXIT_FAILURE);
}
#define CHECK(call) check(call, #call)

enum { LONGEST = 1 << 16, FIRST_PARAMETER = 7 };

int main(int count, char **words) {
    static char image[1 << 22];
    static float host[3][LONGEST];
    FILE *file = fopen(words[1], "rb");
    if (!file || !fread(image, 1, sizeof image - 1, file) || fclose(file)) return EXIT_FAILURE;
    int length = atoi(words[2]), threads = atoi(words[4]), shared_bytes = atoi(words[5]), blocks = atoi(words[6]);
    for (int i = 0; i < length; i++) host[0][i] = (float)i, host[1][i] = 0.5f;

    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr tensors[3];
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxPushCurrent(context));
    CHECK(cuModuleLoadDataEx(&module, image, 0, NULL, NULL));
    CHECK(cuModuleGetFunction(&function, module, words[3]));
    CHECK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
    for (int i = 0; i < 3; i++) {
        CHECK(cuMemAlloc(&tensors[i], sizeof host[i]));
        CHECK(cuMemcpyAsync(tensors[i], (CUdeviceptr)host[i], sizeof host[i], NULL));
    }
    long long numbers[count]; // an s32 is the low half of one
    void *parameters[count];
    for (int i = FIRST_PARAMETER; i < count; i++) {
        numbers[i] = atoll(words[i]);
        parameters[i] = words[i][0] >= 'X' ? (void *)&tensors[words[i][0] - 'X'] : &numbers[i];
    }
    CHECK(
        cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, NULL, parameters + FIRST_PARAMETER, NULL));
    CHECK(cuMemcpyAsync((CUdeviceptr)host[2], tensors[2], sizeof host[2], NULL));
    CHECK(cuStreamSynchronize(NULL));
    for (int i = 0; i < LONGEST; i++)
        if (host[2][i] != (i < length ? (float)i + 0.5f : 0)) return printf("Z[%d] is wrong\n", i), EXIT_FAILURE;
    return EXIT_SUCCESS;
}
