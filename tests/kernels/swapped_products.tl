// Products with few rows, computed transposed.
// test: -D schedule.swap=true --arch sm_90a
// test: -D schedule.swap=true --arch sm_90a -D BM=32 -D BN=128 -D schedule.split=4
// test: -D schedule.swap=true --arch sm_80 -D BM=24 -D BN=32
const BM = 8;
const BN = 64;
const BK = 32;

kernel biased(A: f16[M,K], B: f16[N,K], bias: f32[N], out C: f16[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    reg acc: f32[BM,BN] = reshape(tile(bias, BN, block.y), (1,BN));
    for k in 0..ceil_div(K,BK) stages(3) {
        mma(acc, tile(A, (BM,BK), (block.x,k)), tile(B, (BN,BK), (block.y,k)));
    }
    copy(f16(acc), tile(C, (BM,BN), (block.x,block.y)));
}
check biased(M=BM+3, N=136, K=168) { C[m,n] = bias[n] + sum(k, A[m,k] * B[n,k]); }
check biased(M=1, N=3, K=5) { C[m,n] = bias[n] + sum(k, A[m,k] * B[n,k]); }

// The accumulator starts afresh in a loop, and is changed after its products.
kernel decaying(A: f16[S,BM,K], B: f16[BN,K], decay: f32[BM,1], out C: f32[S,BM,BN]) grid(1) {
    for s in 0..S {
        reg acc: f32[BM,BN] = 1;
        for k in 0..ceil_div(K,BK) { mma(acc, tile(A[s,_,_], (BM,BK), (0,k)), tile(B, (BN,BK), (0,k))); }
        acc *= decay;
        C[s,_,_] = acc;
    }
}
check decaying(S=3, K=72) { C[s,m,n] = (1 + sum(k, A[s,m,k] * B[n,k])) * decay[m,0]; }
