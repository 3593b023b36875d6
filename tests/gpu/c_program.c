// Launches through a header that c_program.sh had tlc write, and prints the PTX in it. It is both C and C++.
#include <stdio.h>

#include "shift.h"

#ifdef __cplusplus
extern "C" {
#endif
#include "runtime/driver.h"
#ifdef __cplusplus
}
#endif

int main(void) {
    static Driver driver;
    static shift_arguments arguments;
    bool pushed;
    CudaAddress memory;
    float host[16] = {1, 2, 3, -1, 4, 5, 6, -1}, expected[6] = {3.5, 4.5, 5.5, 6.5, 7.5, 8.5};
    if (driver_open(&driver) || driver_enter(&driver, 0, NULL, 0, &pushed) || driver.MemAlloc(&memory, sizeof host) ||
        driver.MemcpyAsync(memory, (CudaAddress)host, sizeof host, NULL))
        return 2;
    arguments.new_ = (float *)memory;
    arguments.I_ = (float *)memory + 8;
    arguments.float_ = 1.5;
    arguments.count = UINT64_MAX;
    arguments.M = 2;
    arguments.N = 3;
    arguments.new_stride0 = 4;
    TlError *error = shift_launch(&arguments, NULL);
    if (error) return fprintf(stderr, "%s\n", error->message), 1;
    if (driver.MemcpyAsync((CudaAddress)host, memory, sizeof host, NULL) || driver.StreamSynchronize(NULL)) return 2;
    fputs(shift_ptx, stdout);
    for (int i = 0; i < 6; i++)
        if (host[8 + i] != expected[i]) return 1;
    return 0;
}
