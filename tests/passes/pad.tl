// 197 elements do not divide among the threads, so the tiles are rounded up and the excess is masked.
kernel k(X: f32[4,197], out Y: f32[4,197]) grid(1) threads(128) {
    Y = X * 2;
}
