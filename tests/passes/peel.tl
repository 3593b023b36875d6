// The mask holds throughout the first iterations, so only the last ones keep it.
kernel k(X: f32[N], out Y: f32[64]) grid(1) threads(64) schedule(peel=true) {
    reg sum: f32[64] = 0;
    for i in 0..ceil_div(N, 64) {
        reg x: f32[64] = tile(X, 64, i);
        sum += where(i * 64 + coord(x, 0) < N, exp(x), 0);
    }
    Y = sum;
}
