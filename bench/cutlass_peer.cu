// CUTLASS's sm80 kernels for C = A * B^T in f16 with f32 sums. bench/gemm.py calls them through ctypes.
#include <cutlass/gemm/device/gemm.h>

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

template <int BM, int BN, int BK, int STAGES>
static int launch(const half_t *a, const half_t *b, half_t *c, int m, int n, int k, cudaStream_t stream) {
    using Store = cutlass::epilogue::thread::LinearCombination<half_t, 8, float, float>;
    using BlockOrder = cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<8>;
    using Gemm = cutlass::gemm::device::Gemm<half_t, RowMajor, half_t, ColumnMajor, half_t, RowMajor, float,
                                             cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, GemmShape<BM, BN, BK>,
                                             GemmShape<64, 64, BK>, GemmShape<16, 8, 16>, Store, BlockOrder, STAGES>;
    typename Gemm::Arguments arguments({m, n, k}, {a, k}, {b, k}, {c, n}, {c, n}, {1.0f, 0.0f});
    cutlass::Status status = Gemm::can_implement(arguments);
    return int(status == cutlass::Status::kSuccess ? Gemm()(arguments, nullptr, stream) : status);
}

#define KERNEL(BM, BN, BK, STAGES) {#BM "x" #BN "x" #BK "/" #STAGES, launch<BM, BN, BK, STAGES>}
static const struct {
    const char *name;
    int (*launch)(const half_t *, const half_t *, half_t *, int, int, int, cudaStream_t);
} kernels[] = {KERNEL(128, 256, 64, 3), KERNEL(256, 128, 64, 3), KERNEL(128, 256, 32, 4),
               KERNEL(128, 128, 64, 3), KERNEL(128, 128, 32, 5)};

// NULL past the last kernel.
extern "C" const char *kernel_name(unsigned index) {
    return index < sizeof kernels / sizeof *kernels ? kernels[index].name : nullptr;
}

// Returns a cutlass::Status, which is 0 for success.
extern "C" int gemm(unsigned index, const half_t *a, const half_t *b, half_t *c, int m, int n, int k,
                    cudaStream_t stream) {
    return kernels[index].launch(a, b, c, m, n, k, stream);
}
