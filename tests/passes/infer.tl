// The pinned layout spreads to the tile that is loaded, and to the sums of its rows.
kernel k(X: f32[8,16], out Y: f32[8,1]) grid(1) threads(32) {
    reg squares: f32[8,16] @ ((4,8),4):((32,1),8) = X * X;
    Y = reduce_sum(squares, 1);
}
