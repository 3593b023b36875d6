// Adds a residual and normalises each row: H = X + R, Y = H / rms(H) * W. Rows of up to BN stay in registers.
// test: -D BM=32 -D BN=128
const T = bf16;
const BM = 1 tune(1, 4, 32);
const BN = 8192 tune(128, 1024, 4096, 8192, 32768);
const THREADS = 256 tune(128, 256, 1024);

fn part(X, width, j) = tile(X, (BM,width), (block.x,j));
fn weights(W, width, j) = f32(reshape(tile(W, width, j), (1,width)));

kernel rms_norm(X: T[M,N], R: T[M,N], W: T[N], out Y: T[M,N], out H: T[M,N], eps: f32)
    grid(ceil_div(M,BM)) threads(THREADS)
{
    if N <= BN {
        let h = part(X, BN, 0) + part(R, BN, 0);
        copy(h, part(H, BN, 0));
        let scale = rsqrt(reduce_sum(f32(h) * f32(h), 1) / f32(N) + eps);
        copy(T(f32(h) * scale * weights(W, BN, 0)), part(Y, BN, 0));
        return;
    }
    const STEP = min(BN, 16 * THREADS);
    reg squares: f32[BM,STEP] = 0;
    for j in 0..ceil_div(N,STEP) {
        let h = part(X, STEP, j) + part(R, STEP, j);
        copy(h, part(H, STEP, j));
        squares += f32(h) * f32(h);
    }
    let scale = rsqrt(reduce_sum(squares, 1) / f32(N) + eps);
    for j in 0..ceil_div(N,STEP) { copy(T(f32(part(H, STEP, j)) * scale * weights(W, STEP, j)), part(Y, STEP, j)); }
}

check rms_norm(M=37, N=120, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
check rms_norm(M=2, N=BN + 77, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    let scale[i] = rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps);
    Y[i,j] = H[i,j] * scale[i] * W[j];
}
