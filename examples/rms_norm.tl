// Adds a residual and normalises each row: H = X + R, Y = H / rms(H) * W.
// test: -D N=4096
// test: -D N=33 --arch sm_90a
const T = bf16;
const N;

kernel rms_norm(X: T[M,N], R: T[M,N], W: T[N], out Y: T[M,N], out H: T[M,N], eps: f32) grid(M) {
    let total = X[block.x,_] + R[block.x,_];
    H[block.x,_] = total;
    let h = f32(total);
    Y[block.x,_] = T(h * rsqrt(reduce_sum(h * h) / f32(N) + eps) * W);
}

check rms_norm(M=137, N=120, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
// Only in a short row does each element count for more than the rounding of Y.
check rms_norm(M=9, N=5, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
check rms_norm(M=2, N=8269, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    let scale[i] = rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps);
    Y[i,j] = H[i,j] * scale[i] * W[j];
}
