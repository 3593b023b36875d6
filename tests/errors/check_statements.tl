kernel k(X: f32[M,N], I: s8[N], out Y: f32[M,N]) grid(M, N) threads(32) {
    copy(tile(X, (1,1), (block.x,block.y)), tile(Y, (1,1), (block.x,block.y)));
}

check k(M=2, N=3) {} //~ ERROR no formula for the output Y
check k(M=2, N=3) { Z[m,n] = 0; } //~ ERROR no tensor named Z
check k(M=2, N=3) { Y[m] = 0; } //~ ERROR Y has rank 2
check k(M=2, N=3) { Y[m,m] = 0; } //~ ERROR named twice
check k(M=2, N=3) { Y[m,0] = 0; } //~ ERROR must be the name of an index
check k(M=2, N=3) { Y[m,n] = 0; Y[m,n] = 1; } //~ ERROR a formula already
check k(M=2, N=3) { I[n] = 0.5; } //~ ERROR write the cast
check k(M=2, N=3) { I in 0..129; } //~ ERROR does not fit in s8
check k(M=2, N=3) { X in 1..1; } //~ ERROR empty
check k(M=2, N=3) { let M = 1; } //~ ERROR defined already
check k(M=2, N=3) { tolerance(rel=0.1); } //~ ERROR expected tolerance(
check k(M=2, N=3) { for i in 0..2 {} } //~ ERROR a check holds only
