// A loop of two products that could be split or overlapped, but not both. Whichever is pinned, the other gives way.
// test: --arch sm_90a -D schedule.split=2
// test: --arch sm_90a -D schedule.overlap=true
const BM = tune(64, 128);
kernel chain(Q: f16[192,32], K: f16[N,32], V: f16[N,32], out O: f32[192,32]) grid(ceil_div(192,BM)) {
    reg o: f32[BM,32] = 0;
    for j in 0..ceil_div(N,16) {
        reg s: f32[BM,16] = 0;
        mma(s, tile(Q, (BM,32), (block.x,0)), tile(K, (16,32), (j,0)));
        mma(o, f16(s), transpose(tile(V, (16,32), (j,0))));
    }
    copy(o, tile(O, (BM,32), (block.x,0)));
}
check chain(N=40) { O[m,d] = sum(n, f16(sum(k, Q[m,k] * K[n,k])) * V[n,d]); }
