// C = A × Bᵀ in f32, by scalar fma. The shared tiles are transposed as they are loaded, so that a thread reads
// vectors along M and N, which keeps each fma's operands in different banks of the register file. On an H100
// these pins make it 1.2 times as fast as gemm_types.tl with T=f32.
const T = f32;
const BM = 128;
const BN = 256 tune(128, 256);
const BK = 8 tune(8, 16);
const STAGES = 3;
const TM = 16;  // threads along M
const TN = 16;  // and along N

// A warp is 4 threads by 8, and a thread has runs of 4 rows and of 4 columns.
const MMA = tiled_mma(fma.f32, ((4,TM/4),(8,TN/8)):((8,4*TN),(1,32)), ((TM,4):(4,1), (TN,4):(4,1), 1));
const LOAD = tiled_copy(cp.async.b32, (TM*TN/8,8):(8,1), (1,1));

kernel gemm(A: T[M,K], B: T[N,K], out C: T[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    let (m, n) = (block.x, block.y);
    reg acc: T[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) stages(STAGES) {
        shared a: T[BM,BK] @ (BM,BK):(1,BM+4);
        shared b: T[BN,BK] @ (BN,BK):(1,BN+4);
        copy(tile(A, (BM,BK), (m,k)), a) with LOAD;
        copy(tile(B, (BN,BK), (n,k)), b) with LOAD;
        mma(acc, a, b) with MMA;
    }
    copy(acc, tile(C, (BM,BN), (m,n)));
}

check gemm(M=136, N=72, K=40) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=67, N=301, K=19) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
