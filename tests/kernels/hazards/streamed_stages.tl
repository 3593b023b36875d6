// cp.async with a cache hint, into a stage whose start is the same in all threads.
kernel streamed_stages(X: f32[M,64], out Y: f32[8,64]) grid(1) threads(128) {
    reg total: f32[8,64] = 0;
    for i in 0..M / 8 stages(2) { total += tile(streamed(X), (8,64), (i,0)); }
    Y = total;
}

check streamed_stages(M=40) { Y[i,j] = sum(t in 0..5, X[8 * t + i,j]); }
