kernel k(X: f32[M,N], I: s8[N], out Y: f32[M,N]) grid(M, N) threads(32) {
    copy(tile(X, (1,1), (block.x,block.y)), tile(Y, (1,1), (block.x,block.y)));
}

check k(M=2) { Y[m,n] = X[m,n]; } //~ ERROR needs N
check k(M=2, N=3, NN=4) { Y[m,n] = X[m,n]; } //~ ERROR NN is no const
check k(M=2, N=3, X=4) { Y[m,n] = X[m,n]; } //~ ERROR X is a tensor
check k(M=2, N=1.5) { Y[m,n] = X[m,n]; } //~ ERROR N must be an integer
check k(M=2, N=-1) { Y[m,n] = X[m,n]; } //~ ERROR must not be negative
