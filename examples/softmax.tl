// Softmax along each row. Rows of up to BN stay in registers; longer ones are read twice.
// test: -D BM=32 -D BN=128
const T = bf16;
const BM = 1 tune(1, 4, 32);
const BN = 8192 tune(128, 1024, 8192, 32768);
const THREADS = 256 tune(128, 256, 1024);

// Masked elements are -inf. A peak that stays finite keeps their differences from being NaN.
fn peak_of(x) = max(reduce_max(x, 1), lowest(f32));

kernel softmax(X: T[M,N], out Y: T[M,N]) grid(ceil_div(M,BM)) threads(THREADS) {
    let padded = fill(X, -inf);
    if N <= BN {
        let x = f32(tile(padded, (BM,BN), (block.x,0)));
        let e = exp(x - peak_of(x));
        copy(T(e * (1 / reduce_sum(e, 1))), tile(Y, (BM,BN), (block.x,0)));
        return;
    }
    const STEP = min(BN, 16 * THREADS);
    reg top: f32[BM,1] = lowest(f32);
    reg total: f32[BM,1] = 0;
    for j in 0..ceil_div(N,STEP) {
        let x = f32(tile(padded, (BM,STEP), (block.x,j)));
        let peak = max(top, peak_of(x));
        total = total * exp(top - peak) + reduce_sum(exp(x - peak), 1);
        top = peak;
    }
    for j in 0..ceil_div(N,STEP) {
        let x = f32(tile(padded, (BM,STEP), (block.x,j)));
        copy(T(exp(x - top) * (1 / total)), tile(Y, (BM,STEP), (block.x,j)));
    }
}

check softmax(M=3, N=1) { Y[i,j] = 1; }
check softmax(M=37, N=120) {
    X[i,j] = where(j % 3 == 1, -inf, 300 * X[i,j]);
    let E[i,j] = exp(X[i,j] - max(t, X[i,t]));
    Y[i,j] = E[i,j] / sum(k, E[i,k]);
}
check softmax(M=2, N=BN + 77) {
    let top[i] = max(t, X[i,t]);
    let total[i] = sum(k, exp(X[i,k] - top[i]));
    Y[i,j] = exp(X[i,j] - top[i]) / total[i];
}
