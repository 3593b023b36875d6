// C = Aᵀ × B, for operands that are contiguous along M and N. Their fragments come from ldmatrix.trans.
// test: --arch sm_90a
// test: --arch sm_75 -D BK=32 -D STAGES=2
const T = f16;
const BM = 128;
const BN = 128;
const BK = 64;
const STAGES = 3;

kernel gemm(A: T[K,M], B: T[K,N], out C: T[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) threads(128) {
    reg acc: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) stages(STAGES) {
        shared a: T[BK,BM];
        shared b: T[BK,BN];
        copy(tile(A, (BK,BM), (k,block.x)), a);
        copy(tile(B, (BK,BN), (k,block.y)), b);
        mma(acc, transpose(a), transpose(b));
    }
    copy(T(acc), tile(C, (BM,BN), (block.x,block.y)));
}

check gemm(M=200, N=136, K=72) { C[m,n] = sum(k, A[k,m] * B[k,n]); }
check gemm(M=67, N=131, K=333) { C[m,n] = sum(k, A[k,m] * B[k,n]); }
