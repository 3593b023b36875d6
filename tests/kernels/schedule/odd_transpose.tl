// A transpose whose tile is no power of two still gets a number of threads.
kernel flip(X: f32[M,N], out Y: f32[N,M]) grid(ceil_div(M,48), ceil_div(N,48)) {
    copy(transpose(tile(X, (48,48), (block.x,block.y))), tile(Y, (48,48), (block.y,block.x)));
}
check flip(M=100, N=70) { Y[n,m] = X[m,n]; }
