// O = softmax(scale × Q × Kᵀ) × V for each head. CAUSAL lets query i see only the keys j <= i.
// test: -D D=64 -D CAUSAL=1 --arch sm_90a
const D = 128;
const CAUSAL = 0;
const BM = tune(64, 128, 192);
const BN = tune(32, 64, 96, 128);

// Heads go along x, the only axis that can have more than 65,535 blocks.
kernel attention(Q: bf16[H,S,D], K: bf16[H,T,D], V: bf16[H,T,D], out O: bf16[H,S,D], scale: f32)
    grid(H, ceil_div(S,BM))
{
    let (h, m) = (block.x, block.y);
    let q = tile(Q[h,_,_], (BM,D), (m,0));
    reg o: f32[BM,D] = 0;
    reg top: f32[BM,1] = -inf;
    reg total: f32[BM,1] = 0;
    let keys = if CAUSAL { min((m + 1) * BM, T) } else { T };
    for j in 0..ceil_div(keys,BN) {
        reg s: f32[BM,BN] = 0;
        mma(s, q, tile(K[h,_,_], (BN,D), (j,0)));
        let (query, key) = (m * BM + coord(s,0), j * BN + coord(s,1));
        s = where(key < T && (!CAUSAL || key <= query), s * scale, -inf);
        let peak = max(top, reduce_max(s, 1));
        let p = exp(s - peak);
        let fade = exp(top - peak);
        top = peak;
        total = total * fade + reduce_sum(p, 1);
        o *= fade;
        mma(o, bf16(p), transpose(tile(V[h,_,_], (BN,D), (j,0))));
    }
    copy(bf16(o / total), tile(O[h,_,_], (BM,D), (m,0)));
}

check attention(H=2, S=150, T=201, scale=0.1) {
    let L[h,i,j] = where(CAUSAL && j > i, -inf, scale * sum(d, Q[h,i,d] * K[h,j,d]));
    let P[h,i,j] = exp(L[h,i,j] - max(t, L[h,i,t]));
    O[h,i,d] = sum(j, P[h,i,j] * V[h,j,d]) / sum(j, P[h,i,j]);
}
check attention(H=1, S=140, T=70, scale=-30) {
    let L[h,i,j] = where(CAUSAL && j > i, -inf, scale * sum(d, Q[h,i,d] * K[h,j,d]));
    let P[h,i,j] = exp(L[h,i,j] - max(t, L[h,i,t]));
    O[h,i,d] = sum(j, P[h,i,j] * V[h,j,d]) / sum(j, P[h,i,j]);
}
check attention(H=3, S=5, T=1, scale=0) { O[h,i,d] = V[h,0,d]; }
