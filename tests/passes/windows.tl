// Rows of 1,001 elements start anywhere, so they go through shared memory, in whole vectors and two ends.
// test: -D schedule.windows=2
kernel k(X: f16[M,1001], out Y: f16[M,1001]) grid(M) threads(128) {
    Y[block.x,_] = X[block.x,_] * 2;
}
