// Threads fill a stage for some tiles of the grid, and TMA for later ones, as a loaded index decides.
// test: --arch sm_90a -D schedule.roles=true -D schedule.persist=true -D schedule.lookahead=true
kernel shifted(Q: f16[M,D], I: s32[B], K: f16[N,E], R: s32[32], out O: f32[B,96,32]) grid(3, B) {
    let first = I[block.y];
    shared q: f16[32,32] = tile(Q[first..96,_], (32,32), (block.x,0));
    reg o: f32[32,32] = 0;
    for j in 0..ceil_div(N,32) {
        reg s: f32[32,32] = 0;
        mma(s, q, tile(K, (32,32), (0,0)));
        mma(o, f16(s), tile(K[R,_], (32,32), (0,0)));
    }
    copy(o, tile(O[block.y,_,_], (32,32), (block.x,0)));
}
check shifted(M=96, D=32, B=14, N=32, E=32) {
    I[b] = b * 3 % 7 - 3;
    R[r] = r;
    O[b,m,d] = where(m + I[b] < 0 || m + I[b] >= 96, 0,
                     sum(n in 0..32, f16(sum(k in 0..32, Q[min(max(m + I[b], 0), 95),k] * K[n,k])) * K[d,n]));
}
