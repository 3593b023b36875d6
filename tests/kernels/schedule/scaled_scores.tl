// Scores whose scale joins their exponential stay right for any scale, and however large they are.
// test: --arch sm_90a
// test: --arch sm_90a -D schedule.overlap=1 -D schedule.alternate=1 -D schedule.stages=1
kernel weighted(Q: f16[M,64], K: f16[N,64], out O: f32[M,64], scale: f32) grid(ceil_div(M,128)) threads(256) {
    reg o: f32[128,64] = 0;
    reg top: f32[128,1] = lowest(f32);
    reg total: f32[128,1] = 0;
    for j in 0..ceil_div(N,64) {
        reg s: f32[128,64] = 0;
        mma(s, tile(Q, (128,64), (block.x,0)), tile(K, (64,64), (j,0)));
        let scaled = s * scale;
        let masked = where(j * 64 + coord(s,1) < N, scaled, -inf);
        let peak = max(top, reduce_max(masked, 1));
        let p = exp(masked - peak);
        let fade = exp(top - peak);
        top = peak;
        total = total * fade + reduce_sum(p, 1);
        o *= fade;
        mma(o, f16(p), transpose(tile(K, (64,64), (j,0))));
    }
    tile(O, (128,64), (block.x,0)) = o / total;
}

check weighted(M=130, N=200, scale=0.3) {
    let L[i,j] = scale * sum(d, Q[i,d] * K[j,d]);
    let P[i,j] = exp(L[i,j] - max(t, L[i,t]));
    O[i,d] = sum(j, P[i,j] * K[j,d]) / sum(j, P[i,j]);
}
check weighted(M=130, N=200, scale=-0.3) {
    let L[i,j] = scale * sum(d, Q[i,d] * K[j,d]);
    let P[i,j] = exp(L[i,j] - max(t, L[i,t]));
    O[i,d] = sum(j, P[i,j] * K[j,d]) / sum(j, P[i,j]);
}
// With all keys alike, each gets the same weight.
check weighted(M=130, N=128, scale=1e12) {
    K[j,d] = (d % 7 - 3) * 0.25;
    O[i,d] = K[0,d];
}
check weighted(M=130, N=200, scale=1e-30) {
    let L[i,j] = scale * sum(d, Q[i,d] * K[j,d]);
    let P[i,j] = exp(L[i,j] - max(t, L[i,t]));
    O[i,d] = sum(j, P[i,j] * K[j,d]) / sum(j, P[i,j]);
}
