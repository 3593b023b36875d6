// The cross-entropy of each row of logits, and its gradient: softmax minus one-hot. A negative label gives zeros.
// test: -D BN=1024 -D THREADS=64
const BN = 32768 tune(8192, 16384, 32768);
const THREADS = 1024 tune(256, 512, 1024);

// Mode 1 is the thread, so reducing the other two takes no shuffle or barrier.
fn by_thread(x) = reshape(x, (8, THREADS, BN / 8 / THREADS));

fn log_sum_exp(row, steps) {
    reg top: f32[1,THREADS,1] = lowest(f32);
    reg total: f32[1,THREADS,1] = 0;
    for j in 0..steps {
        let x = by_thread(load(tile(row, BN, j)));
        let peak = max(top, reduce_max(reduce_max(x, 2), 0));
        total = total * exp(top - peak) + reduce_sum(reduce_sum(exp(x - peak), 2), 0);
        top = peak;
    }
    let peak = reduce_max(top);
    return peak + log(reduce_sum(total * exp(top - peak)));
}

kernel cross_entropy(X: bf16[M,V], labels: s32[M], out loss: f32[M], out dX: bf16[M,V]) grid(M) threads(THREADS) {
    let (label, steps) = (labels[block.x], ceil_div(V,BN));
    let (row, gradient) = (fill(X[block.x,_], -inf), streamed(dX[block.x,_]));
    if label < 0 {
        loss[block.x] = 0;
        for j in 0..steps { copy(0, tile(gradient, BN, j)); }
        return;
    }
    let chosen = f32(row[label]);
    let level = log_sum_exp(row, steps);
    loss[block.x] = level - chosen;
    // Backwards, since the row's end is the likeliest to be in the L2 cache still.
    for i in 0..steps {
        let j = steps - 1 - i;
        copy(bf16(exp(f32(tile(streamed(row), BN, j)) - level)), tile(gradient, BN, j));
    }
    gradient[label] = bf16(exp(chosen - level) - 1);
}

check cross_entropy(M=1, V=1) {
    labels[i] = 0;
    loss[i] = 0;
    dX[i,j] = 0;
}
check cross_entropy(M=4, V=BN + 77) {
    labels[i] = where(i == 1, -100, (V - 1) * i / (M - 1));
    X[i,j] = where(j % 5 == 1 && j != labels[i], -inf, 8 * X[i,j]);
    let top[i] = max(t, X[i,t]);
    let level[i] = top[i] + log(sum(k, exp(X[i,k] - top[i])));
    loss[i] = where(labels[i] < 0, 0, level[i] - X[i,labels[i]]);
    dX[i,j] = where(labels[i] < 0, 0, exp(X[i,j] - level[i]) - f32(j == labels[i]));
}
