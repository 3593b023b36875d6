// The loop has stages and no shared tile, so its load gets one to run ahead into.
kernel k(X: f32[8,256], out Y: f32[256]) grid(1) threads(32) {
    reg total: f32[256] = 0;
    for i in 0..8 stages(2) { total += X[i,_]; }
    Y = total;
}
