// O = softmax(scale × Q × Kᵀ) × V for each head, on mma.sync. CAUSAL lets query i see only the keys j <= i.
// test: -D CAUSAL=1
// test: -D D=64 -D CAUSAL=1 -D BN=128 -D WARPS=8
import "online_softmax.tl";

const D = 128;
const CAUSAL = 0;
const BM = 128 tune(64, 128);
const BN = if D > 64 { 32 } else { 64 } tune(32, 64, 128);
const WARPS = 4 tune(4, 8);
const STAGES = 2 tune(2, 3);
const Q_SHARED = BM / WARPS * D > 2048;  // the queries stay in registers if they fit

kernel attention(Q: bf16[H,S,D], K: bf16[H,T,D], V: bf16[H,T,D], out O: bf16[H,S,D], scale: f32)
    grid(ceil_div(S,BM) * H) threads(32 * WARPS)
{
    let h = block.x / ceil_div(S,BM);
    let m = ceil_div(S,BM) - 1 - block.x % ceil_div(S,BM);  // the longest rows first
    let keys = if CAUSAL { min((m + 1) * BM, T) } else { T };
    let unmasked = if CAUSAL { min(m * BM + 1, T) } else { T };
    shared queries: bf16[BM,D] = tile(Q[h,_,_], (BM,D), (m,0));
    if scale < 0 { for i in 0..D / 16 { tile(queries, (BM,16), (0,i)) *= -1; } }
    let q = if Q_SHARED { queries } else { load(queries) };
    reg o: f32[BM,D] = 0;
    reg top: f32[BM,1] = lowest(f32);
    reg total: f32[BM,1] = 0;
    for j in 0..ceil_div(keys,BN) stages(STAGES) {
        shared k: bf16[BN,D];
        shared v: bf16[BN,D];
        copy(tile(K[h,_,_], (BN,D), (j,0)), k);
        copy(tile(V[h,_,_], (BN,D), (j,0)), v);
        reg s: f32[BM,BN] = 0;
        mma(s, q, k);
        if (j + 1) * BN > unmasked { s = masked(s, m * BM, j * BN, T, CAUSAL); }
        let (p, fade) = weigh(s, exponent_scale(scale), top, 1);
        total = total * fade + reduce_sum(p, 1);
        o *= fade;
        mma(o, bf16(p), transpose(v));
    }
    copy(bf16(o * (1 / total)), tile(O[h,_,_], (BM,D), (m,0)));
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
