// Does a swizzle change what ldmatrix delivers? No, only the banks. This GEMM is exact with and without one;
// `tlrun --conflicts` shows the difference.
// test: -D SWIZZLED=0
const SWIZZLED = 1;
const PLAIN = (16,16):(16,1);
const TILE = if SWIZZLED { compose(swizzle(2,3,3), PLAIN) } else { PLAIN };
const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32);
assert TILE(4,0) == (if SWIZZLED { 72 } else { 64 });

kernel gemm(A: f16[M,K], B: f16[N,K], out C: f32[M,N]) grid(ceil_div(M,16), ceil_div(N,16)) threads(32) {
    reg acc: f32[16,16] @ MMA.C = 0;
    for k in 0..ceil_div(K,16) {
        shared a: f16[16,16] @ TILE;
        shared b: f16[16,16] @ TILE;
        copy(tile(A, (16,16), (block.x,k)), a);
        copy(tile(B, (16,16), (block.y,k)), b);
        mma(acc, a, b) with MMA;
    }
    copy(acc, tile(C, (16,16), (block.x,block.y)));
}

check gemm(M=40, N=24, K=72) {
    A[m,k] = round(4 * A[m,k]);
    B[n,k] = round(4 * B[n,k]);
    C[m,n] = sum(k, A[m,k] * B[n,k]);
    tolerance(0, 0);
}
