// The sums of a large tile are exchanged through the memory of its rings, with and without multicast.
// test: --arch sm_90a -D schedule.split=2
// test: --arch sm_90a -D schedule.split=4 -D schedule.multicast=2 -D schedule.multicast_axis=0
// test: --arch sm_90a -D schedule.split=3 -D schedule.multicast=2 -D schedule.multicast_axis=1
// test: --arch sm_90 -D schedule.split=2
kernel gemm(A: f16[M,K], B: f16[N,K], out C: f16[M,N]) grid(ceil_div(M,128), ceil_div(N,192)) threads(256) {
    reg acc: f32[128,192] = 0;
    for k in 0..ceil_div(K,64) { mma(acc, tile(A, (128,64), (block.x,k)), tile(B, (192,64), (block.y,k))); }
    tile(C, (128,192), (block.x,block.y)) = f16(acc);
}

check gemm(M=260, N=200, K=136) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=9, N=24, K=1672) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
