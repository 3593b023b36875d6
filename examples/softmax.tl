// Softmax along each row. The compiler packs short rows into one block, and spreads long ones over a cluster.
// test: -D N=8
// test: -D N=1001 --arch sm_90a
// test: -D N=50257 --arch sm_90a
const T = bf16;
const N;

kernel softmax(X: T[M,N], out Y: T[M,N]) grid(M) {
    let x = f32(X[block.x,_]);
    let e = exp(x - reduce_max(x));
    Y[block.x,_] = T(e / reduce_sum(e));
}

check softmax(M=3, N=1) { Y[i,j] = 1; }
check softmax(M=137, N=120) {
    X[i,j] = where(j % 3 == 1, -inf, 300 * X[i,j]);
    let E[i,j] = exp(X[i,j] - max(t, X[i,t]));
    Y[i,j] = E[i,j] / sum(k, E[i,k]);
}
check softmax(M=137, N=33) { Y[i,j] = exp(X[i,j]) / sum(k, exp(X[i,k])); }
check softmax(M=2, N=8269) {
    let total[i] = sum(k, exp(X[i,k]));
    Y[i,j] = exp(X[i,j]) / total[i];
}
