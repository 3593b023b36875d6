// The cross-entropy of each row of logits, and its gradient: softmax minus one-hot. A negative label gives zeros.
// test: -D BN=1024 -D THREADS=64
import "rows.tl";

const BN = 32768 tune(8192, 16384, 32768);
const THREADS = 1024 tune(256, 512, 1024);

kernel cross_entropy(X: bf16[M,V], labels: s32[M], out loss: f32[M], out dX: bf16[M,V]) grid(M) threads(THREADS) {
    let (row, gradient) = (fill(X[block.x,_], -inf), streamed(dX[block.x,_]));
    let (label, lead) = (labels[block.x], misalignment(row));
    let steps = ceil_div(lead + V, BN);
    if label < 0 {
        loss[block.x] = 0;
        for j in 0..steps { copy(0, part_of(gradient, BN, lead, j)); }
        return;
    }
    let chosen = f32(row[label]);
    let (peak, total) = peak_and_total(row, BN, THREADS, lead, steps);
    let level = peak + log(total);
    loss[block.x] = level - chosen;
    // Backwards, since the row's end is the likeliest to be in the L2 cache still.
    for i in 0..steps {
        let j = steps - 1 - i;
        copy(bf16(exp(f32(part_of(streamed(row), BN, lead, j)) - level)), part_of(gradient, BN, lead, j));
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
