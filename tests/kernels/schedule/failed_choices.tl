// A split would be legal here, but not with the pinned order. The pin must still be obeyed.
// test: --arch sm_90a
kernel rewrite(n: s64, X: f64[64,N], out Y: f64[320,3] @ (320,3):(1,ld)) grid(5) schedule(order=2) {
    for i in 0..5 step(n % 2 + 1) {
        reg rows: f64[64,3] = tile(X, (64,3), (0,0));
        copy(rows, tile(Y, (64,3), (block.x,0)));
    }
}
check rewrite(n=5, N=9) { Y[m,c] = X[m % 64, c]; }
