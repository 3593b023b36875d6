// The second product of each iteration moves into the next, where it runs under that one's arithmetic.
// test: --arch sm_90a
kernel k(Q: f16[64,64], K: f16[256,64], V: f16[256,64], out O: f32[64,64]) grid(1) threads(128) schedule(overlap=true) {
    reg o: f32[64,64] = 0;
    for i in 0..4 {
        reg s: f32[64,64] = 0;
        mma(s, Q, tile(K, (64,64), (i,0)));
        mma(o, f16(exp(s)), transpose(tile(V, (64,64), (i,0))));
    }
    O = o;
}
