kernel k(X: f32[M,N], I: s8[N], out Y: f32[M,N]) grid(M, N) threads(32) {
    copy(tile(X, (1,1), (block.x,block.y)), tile(Y, (1,1), (block.x,block.y)));
}

check k(M=2, N=3) { X[m,n] = m + n; Y[m,n] = X[m,n] / 3; } //~ ERROR Y[0,1] is 1; expected 0.333333333
