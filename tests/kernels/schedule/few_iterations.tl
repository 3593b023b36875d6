// An overlapped loop may run once or not at all, and blocks that multicast may differ in a scalar that they load.
// test: --arch sm_90a -D schedule.overlap=1
// test: --arch sm_90a -D schedule.multicast=2 -D schedule.multicast_axis=0
kernel chained(Q: f16[M,64], K: f16[256,64], rows: s32[B], out O: f32[B,64,64], steps: s32) grid(B) threads(128) {
    let row = rows[block.x];
    reg o: f32[64,64] = 1;
    for j in 0..steps {
        reg s: f32[64,64] = 0;
        mma(s, tile(Q, (64,64), (row + j,0)), tile(K, (64,64), (j,0)));
        mma(o, f16(s), transpose(tile(K, (64,64), (3 - j,0))));
    }
    O[block.x,_,_] = o;
}

check chained(M=320, B=3, steps=0) {
    rows[b] = 2 - b;
    O[b,i,d] = 1 + sum(n in 0..2, sum(t in 0..64, where(n < steps,
        sum(e, Q[(rows[b] + n) * 64 + i, e] * K[n * 64 + t, e]) * K[(3 - n) * 64 + t, d], 0)));
}
check chained(M=320, B=3, steps=1) {
    rows[b] = 2 - b;
    O[b,i,d] = 1 + sum(n in 0..2, sum(t in 0..64, where(n < steps,
        sum(e, Q[(rows[b] + n) * 64 + i, e] * K[n * 64 + t, e]) * K[(3 - n) * 64 + t, d], 0)));
}
check chained(M=320, B=3, steps=2) {
    rows[b] = 2 - b;
    O[b,i,d] = 1 + sum(n in 0..2, sum(t in 0..64, where(n < steps,
        sum(e, Q[(rows[b] + n) * 64 + i, e] * K[n * 64 + t, e]) * K[(3 - n) * 64 + t, d], 0)));
}
