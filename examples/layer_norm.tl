// Gives each row a mean of 0 and a variance of 1, and then scales it by W and shifts it by B.
// test: -D N=768
// test: -D N=3001 --arch sm_90a
const T = bf16;
const N;

kernel layer_norm(X: T[M,N], W: T[N], B: T[N], out Y: T[M,N], eps: f32) grid(M) {
    let x = f32(X[block.x,_]);
    let centred = x - reduce_sum(x) / f32(N);
    Y[block.x,_] = T(centred * rsqrt(reduce_sum(centred * centred) / f32(N) + eps) * W + B);
}

check layer_norm(M=137, N=5, eps=1e-5) {
    let mean[i] = sum(k, X[i,k]) / f32(N);
    let variance[i] = sum(k, (X[i,k] - mean[i]) * (X[i,k] - mean[i])) / f32(N);
    Y[i,j] = (X[i,j] - mean[i]) * rsqrt(variance[i] + eps) * W[j] + B[j];
}
check layer_norm(M=11, N=1000, eps=1e-5) {
    let mean[i] = sum(k, X[i,k]) / f32(N);
    let variance[i] = sum(k, (X[i,k] - mean[i]) * (X[i,k] - mean[i])) / f32(N);
    Y[i,j] = (X[i,j] - mean[i]) * rsqrt(variance[i] + eps) * W[j] + B[j];
}
