// Where no mask is needed and the scale is positive, the scores are never scaled by themselves.
kernel k(Q: f16[32,16], K: f16[N,16], out L: f32[32,1], scale: f32) grid(1) threads(32) schedule(fuse_scale=true) {
    reg total: f32[32,1] = 0;
    for i in 0..ceil_div(N, 32) {
        reg s: f32[32,32] = 0;
        mma(s, Q, tile(K, (32,16), (i,0)));
        s = where(i * 32 + coord(s, 1) < N, s * scale, -inf);
        total += reduce_sum(exp(s - reduce_max(s, 1)), 1);
    }
    L = total;
}
