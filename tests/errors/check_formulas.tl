const TILE = (4,8);
fn endless(x) = endless(x); //~ ERROR recursion

kernel k(X: f32[M,N], I: s8[N], out Y: f32[M,N]) grid(M, N) threads(32) {
    copy(tile(X, (1,1), (block.x,block.y)), tile(Y, (1,1), (block.x,block.y)));
}

check k(M=2, N=3) { Y[m,n] = expp(X[m,n]); } //~ ERROR did you mean 'exp'
check k(M=2, N=3) { Y[m,n] = X[m,j]; } //~ ERROR unknown name 'j'
check k(M=2, N=3) { Y[m,n] = X; } //~ ERROR X needs 2 subscripts
check k(M=2, N=3) { Y[m,n] = X[m,X[m,n]]; } //~ ERROR a subscript must be an integer
check k(M=2, N=3) { Y[m,n] = X[m,n+1]; } //~ ERROR is read at 3
check k(M=2, N=3) { Y[m,n] += X[m,n]; } //~ ERROR no value before its formula
check k(M=2, N=3) { Y[m,n] = sum(j, X[m,j+1]); } //~ ERROR state its range
check k(M=2, N=3) { Y[m,n] = sum(j, X[j,j]); } //~ ERROR disagree
check k(M=2, N=3) { Y[m,n] = max(n, X[m,n]); } //~ ERROR n is an index already
check k(M=2, N=3) { Y[m,n] = 1 / m; } //~ ERROR divides by zero
check k(M=2, N=3) { Y[m,n] = TILE; } //~ ERROR is a tuple
check k(M=2, N=3) { Y[m,n] = sum(j in 0..1 << 40, j); } //~ ERROR limit of 2^28 terms
check k(M=2, N=3) { Y[m,n] = sum(i in 0..99999, sum(j in 0..99999, i * j)); } //~ ERROR limit of 2^28 terms
check k(M=2, N=3) { Y[m,n] = endless(1); }
