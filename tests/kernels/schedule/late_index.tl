// The second product reads a part of its shared tile, at an index that the iteration loads. So it cannot be left to the
// next iteration.
// test: --arch sm_90a
kernel parts(Q: f16[128,32], K: f16[N,32], V: f16[S,32,32], I: s32[S], out O: f32[128,32]) grid(1) {
    reg o: f32[128,32] = 0;
    for j in 0..S {
        reg s: f32[128,16] = 0;
        mma(s, Q, tile(K, (16,32), (j,0)));
        shared v: f16[32,32] = V[j,_,_];
        mma(o, f16(s), tile(v, (32,16), (0,s64(I[j]) % 2)));
    }
    O = o;
}
check parts(S=3, N=48) {
    I[j] = j;
    O[m,d] = sum(j, sum(n in 0..16, f16(sum(k, Q[m,k] * K[16 * j + n,k])) * V[j,d,j % 2 * 16 + n]));
}
