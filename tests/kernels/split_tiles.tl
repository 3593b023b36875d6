// Rows that the blocks of a cluster hold between them. Some widths leave the last block a part of a slice, or nothing.
// test: -D schedule.split=2
// test: -D schedule.split=3 -D N=1536
// test: -D schedule.split=7 -D N=65
// test: -D schedule.split=16 -D N=4104 --arch sm_90a
const N = 1001;

kernel softmax(X: bf16[M,N], out Y: bf16[M,N]) grid(M) {
    let x = f32(X[block.x,_]);
    let e = exp(x - reduce_max(x));
    Y[block.x,_] = bf16(e / reduce_sum(e));
}
check softmax(M=2) {
    X in -9.0..-5.0;
    let total[m] = sum(j, exp(X[m,j]));
    Y[m,n] = exp(X[m,n]) / total[m];
}

// In place, with two rows in a tile, and with weights that are broadcast.
kernel layer_norm(inout X: f32[M,N], W: f32[N]) grid(ceil_div(M,2)) {
    let rows = tile(X, (2,N), (block.x,0));
    let x = load(rows);
    let centred = x - reduce_sum(x, 1) / f32(N);
    rows = centred * rsqrt(reduce_sum(centred * centred, 1) / f32(N)) * reshape(W, (1,N));
}
check layer_norm(M=3) {
    let mean[m] = sum(j, X[m,j]) / N;
    let variance[m] = sum(j, (X[m,j] - mean[m]) * (X[m,j] - mean[m])) / N;
    X[m,n] = (X[m,n] - mean[m]) * rsqrt(variance[m]) * W[n];
}

// Every block reads the label's logit, which one of them later overwrites. The loss must be added once.
kernel cross_entropy(inout X: f32[M,N], labels: s32[M], inout loss: f32[1]) grid(M) {
    let (x, label) = (load(X[block.x,_]), labels[block.x]);
    let picked = X[block.x,label] + 0;
    let total = reduce_sum(exp(x));
    atomic_add(loss[0], log(total) - picked);
    X[block.x,_] = exp(x) / total - where(arange(N) == label, 1.0, 0.0);
}
check cross_entropy(M=3) {
    labels in 0..N;
    let total[m] = sum(j, exp(X[m,j]));
    loss[z] += sum(m, log(total[m]) - X[m,labels[m]]);
    X[m,n] = exp(X[m,n]) / total[m] - where(n == labels[m], 1, 0);
}

// In a loop and under a branch, through a gather and a shared tile, on bools and narrow integers.
kernel survey(table: s8[50], I: s32[M,N], out least: s8[M], out all_small: bool[M]) grid(1) threads(64) {
    for m in 0..M {
        shared values: s8[N] = table[load(I[m,_])];
        least[m] = reduce_min(values);
        if m % 2 == 0 { all_small[m] = reduce_and(values < 126); } else { all_small[m] = false; }
    }
}
check survey(M=5) {
    I in 0..50;
    table in 3..127;
    least[m] = min(n, table[I[m,n]]);
    all_small[m] = m % 2 == 0 && max(n, table[I[m,n]]) < 126;
}
