// A small kernel built directly as thread IR, for the tests of the backend. Each thread reads rows of inputs and writes
// rows of outputs, all 64 bits wide. It runs in the simulator, or on the GPU if TL_TEST_GPU is set.
#ifndef TL_TESTS_UNIT_THREAD_KERNEL_H
#define TL_TESTS_UNIT_THREAD_KERNEL_H

#include "ir/thread/thread.h"
#include "runtime/tl.h"

enum { LANES = 256, TARGET_COUNT = 4 };

typedef struct Row {
    uint64_t lanes[LANES];
} Row;

typedef struct ThreadKernel {
    Context ctx;
    Exprs *x;
    Module module;
    Variant *variant;
    Code *code; // where instructions go
    Expr *lane;
    Tensor *in, *out;
    VEC(Row) inputs;
    int output_count;
    Row *outputs;          // after a run
    TlArgument scalars[8]; // the values of the parameters that a test adds
    Text printed;
    uint64_t seed;
} ThreadKernel;

ThreadKernel *thread_kernel_new(int target); // below TARGET_COUNT: sm_75, sm_80, sm_89, sm_90a
void thread_kernel_free(ThreadKernel *k);
uint64_t draw(ThreadKernel *k); // seeded random bits

Instr *add_instr(ThreadKernel *k, InstrKind kind, const char *text, int results, int count, Expr **operands);
#define EXPRS(...) COUNT_OF(((Expr *[]){__VA_ARGS__})), ((Expr *[]){__VA_ARGS__})

Expr *load_into(ThreadKernel *k, Expr *var, const Row *row); // a VAR of 32 or 64 bits
Expr *load_row(ThreadKernel *k, Type type, const Row *row);  // a narrow type comes from a field of a word
int store_row(ThreadKernel *k, Expr *value);                 // its register, as it stands; returns the row
const char *thread_kernel_ptx(ThreadKernel *k);
void thread_kernel_run(ThreadKernel *k);
void thread_kernel_assemble(ThreadKernel *k); // with ptxas, where there is one
int count_in(const char *text, const char *part);

// Numbers and their bits, by the runtime's encoders. Rounds to even, and saturates fp8.
uint64_t float_bits(Type type, double value);
double float_value(Type type, uint64_t bits);

#endif
