// Softmax along each row. Rows of up to TILE stay in registers; longer ones are read twice.
// test: -D TILE=512 -D THREADS=64
import "rows.tl";

const T = bf16;
const TILE = 8192 tune(8192, 16384, 32768);
const THREADS = 256 tune(256, 512);

// Masked elements are -inf. A peak that stays finite keeps their differences from being NaN.
fn peak_of(x) = max(reduce_max(x, 1), lowest(f32));

fn whole_rows(X, Y, shape) {
    let x = f32(tile(X, shape, (block.x,0)));
    let e = exp(x - peak_of(x));
    copy(T(e * (1 / reduce_sum(e, 1))), tile(Y, shape, (block.x,0)));
}

fn long_row(X, Y, steps) {
    reg top: f32[1,1] = lowest(f32);
    reg total: f32[1,1] = 0;
    for j in 0..steps {
        let x = f32(tile(X, (1,TILE), (block.x,j)));
        let peak = max(top, peak_of(x));
        total = total * exp(top - peak) + reduce_sum(exp(x - peak), 1);
        top = peak;
    }
    // Backwards, since the row's end is the likeliest to be in the cache.
    for j in 0..steps {
        let at = (block.x, steps - 1 - j);
        copy(T(exp(f32(tile(streamed(X), (1,TILE), at)) - top) * (1 / total)), tile(streamed(Y), (1,TILE), at));
    }
}

kernel softmax(X: T[M,N], out Y: T[M,N]) grid(ceil_div(M, rows_in_block(N,TILE))) threads(THREADS) {
    for i in 0..widths(TILE) unroll {
        if is_rounded_to(N, TILE >> i) { whole_rows(fill(X, -inf), Y, (1 << i, TILE >> i)); }
    }
    if N > TILE { long_row(fill(X, -inf), Y, ceil_div(N,TILE)); }
}

check softmax(M=3, N=1) { Y[i,j] = 1; }
check softmax(M=137, N=120) {
    X[i,j] = where(j % 3 == 1, -inf, 300 * X[i,j]);
    let E[i,j] = exp(X[i,j] - max(t, X[i,t]));
    Y[i,j] = E[i,j] / sum(k, E[i,k]);
}
check softmax(M=3, N=TILE / 32 + 1) { Y[i,j] = exp(X[i,j]) / sum(k, exp(X[i,k])); }
check softmax(M=2, N=TILE + 77) {
    let total[i] = sum(k, exp(X[i,k]));
    Y[i,j] = exp(X[i,j]) / total[i];
}
