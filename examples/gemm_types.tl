// C = A × Bᵀ in any type that a product takes. The atom follows from T: tensor cores for most types, scalar fma for
// f32, and a count of the bits that both have for b1.
// test: -D T=tf32 --arch sm_90a
// test: -D T=f32 -D BM=128 -D BN=64
// test: -D T=f64
// test: -D T=f64 -D BM=64 -D BN=64 --arch sm_90
// test: -D T=b1
const T = s8;
const SUM = if T == f64 { f64 } else if T == s8 || T == b1 { s32 } else { f32 };
const BM = tune(64, 128);
const BN = tune(64, 128, 256);
const BK = (if T == f32 { 512 } else { 1024 }) / bits(T);

kernel gemm(A: T[M,K], B: T[N,K], out C: SUM[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    reg acc: SUM[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) {
        mma(acc, tile(A, (BM,BK), (block.x,k)), tile(B, (BN,BK), (block.y,k)));
    }
    copy(acc, tile(C, (BM,BN), (block.x,block.y)));
}

check gemm(M=136, N=72, K=4 * BK) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=67, N=131, K=BK + 8) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
