// Chunked linear attention. Its state is in flight round the loop, and is read while a later wgmma is too.
// test: --arch sm_90a
kernel linear_attention(Q: f16[S,64], K: f16[S,64], V: f16[S,64], out O: f32[S,64]) grid(1) threads(128) {
    reg state: f32[64,64] = 0;
    for c in 0..ceil_div(S,64) stages(2) {
        shared q: f16[64,64] = tile(Q, (64,64), (c,0));
        shared k: f16[64,64] = tile(K, (64,64), (c,0));
        shared v: f16[64,64] = tile(V, (64,64), (c,0));
        reg s: f32[64,64] = 0;
        reg o: f32[64,64] = 0;
        mma(s, q, k);
        mma(o, q, f16(state));
        mma(state, transpose(v), transpose(k));
        mma(o, f16(where(coord(s, 1) <= coord(s, 0), s, 0)), transpose(v));
        tile(O, (64,64), (c,0)) = o;
    }
}

check linear_attention(S=200) {
    Q[i,d] = round(Q[i,d]);
    K[i,d] = round(K[i,d]);
    V[i,d] = round(V[i,d]);
    let s[i,j] = sum(d, Q[i,d] * K[j,d]);
    O[i,d] = sum(j in 0..i + 1, s[i,j] * V[j,d]);
}
