// C = A × Bᵀ for each of L pairs of matrices.
// test: -D T=bf16 --arch sm_90a
const T;
const BM = tune(64, 128, 192, 256);
const BN = tune(32, 64, 96, 128, 160, 192, 224, 256);
const BK = 64;

kernel gemm(A: T[L,M,K], B: T[L,N,K], out C: T[L,M,N]) grid(ceil_div(M,BM), ceil_div(N,BN), L) {
    reg acc: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) {
        mma(acc, tile(A[block.z,_,_], (BM,BK), (block.x,k)), tile(B[block.z,_,_], (BN,BK), (block.y,k)));
    }
    copy(T(acc), tile(C[block.z,_,_], (BM,BN), (block.x,block.y)));
}

check gemm(T=bf16, L=2, M=300, N=264, K=328) { C[l,m,n] = sum(k, A[l,m,k] * B[l,n,k]); }
check gemm(T=bf16, L=5, M=67, N=31, K=5) { C[l,m,n] = sum(k, A[l,m,k] * B[l,n,k]); }
check gemm(T=bf16, L=3, M=3, N=40, K=1096) { C[l,m,n] = sum(k, A[l,m,k] * B[l,n,k]); }
