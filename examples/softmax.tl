// Softmax along each row. Rows of up to TILE stay in registers; longer ones are read twice.
// test: -D TILE=512 -D THREADS=64
import "rows.tl";

const T = bf16;
const TILE = 8192 tune(4096, 8192, 16384, 32768);
const THREADS = 256 tune(128, 256, 512, 1024);

// Masked elements are -inf. A peak that stays finite keeps their differences from being NaN.
fn peak_of(x) = max(reduce_max(x, 1), lowest(f32));

fn whole_rows(X, Y, shape) {
    let x = f32(tile(X, shape, (block.x,0)));
    let e = exp(x - peak_of(x));
    copy(T(e * (1 / reduce_sum(e, 1))), tile(Y, shape, (block.x,0)));
}

fn long_row(X, Y) {
    let lead = misalignment(X);
    let steps = ceil_div(lead + size(X), TILE);
    let (peak, total) = peak_and_total(X, TILE, THREADS, lead, steps);
    // Backwards, since the row's end is the likeliest to be in the cache.
    for j in 0..steps {
        let x = f32(part_of(streamed(X), TILE, lead, steps - 1 - j));
        copy(T(exp(x - peak) * (1 / total)), part_of(streamed(Y), TILE, lead, steps - 1 - j));
    }
}

kernel softmax(X: T[M,N], out Y: T[M,N]) grid(ceil_div(M, rows_in_block(N,TILE))) threads(THREADS) {
    for i in 0..widths(TILE) unroll {
        if is_rounded_to(N, TILE >> i) {
            whole_rows(fill(X, -inf), Y, (1 << i, TILE >> i));
            return;
        }
    }
    long_row(fill(X, -inf)[block.x,_], Y[block.x,_]);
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
