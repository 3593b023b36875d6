// The cross-entropy of each row of logits, and its gradient: softmax minus one-hot. A negative label gives zeros.
// test: -D V=1000
// test: -D V=50257 --arch sm_90a
const V;

kernel cross_entropy(X: bf16[M,V], labels: s32[M], out loss: f32[M], out dX: bf16[M,V]) grid(M) {
    let label = labels[block.x];
    let x = f32(X[block.x,_]);
    let top = reduce_max(x);
    let e = exp(x - top);
    let total = reduce_sum(e);
    loss[block.x] = where(label < 0, 0, top + log(total) - X[block.x,label]);
    dX[block.x,_] = bf16(where(label < 0, 0, e * (1 / total) - f32(arange(V) == label)));
}

check cross_entropy(M=1, V=1) {
    labels[i] = 0;
    loss[i] = 0;
    dX[i,j] = 0;
}
check cross_entropy(M=41, V=1101) {
    labels[i] = where(i % 7 == 1, -100, (V - 1) * i / (M - 1));
    X[i,j] = where(j % 5 == 1 && j != labels[i], -inf, 8 * X[i,j]);
    let top[i] = max(t, X[i,t]);
    let level[i] = top[i] + log(sum(k, exp(X[i,k] - top[i])));
    loss[i] = where(labels[i] < 0, 0, level[i] - X[i,labels[i]]);
    dX[i,j] = where(labels[i] < 0, 0, exp(X[i,j] - level[i]) - f32(j == labels[i]));
}
