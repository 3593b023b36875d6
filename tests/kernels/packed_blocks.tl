// Blocks that run side by side. No grid here is a multiple of the pack.
// test: -D schedule.pack=4
// test: -D schedule.pack=3 -D N=8
// test: -D schedule.pack=64 -D N=24 -D schedule.threads=32
// test: -D schedule.pack=2 -D N=300 -D schedule.windows=2
// test: -D schedule.pack=16 -D schedule.windows=2 --arch sm_75
const N = 37;

kernel layer_norm(X: bf16[M,N], W: bf16[N], out Y: bf16[M,N]) grid(M) {
    let x = f32(X[block.x,_]);
    let centred = x - reduce_sum(x) / f32(N);
    Y[block.x,_] = bf16(centred * rsqrt(reduce_sum(centred * centred) / f32(N)) * W);
}
check layer_norm(M=67) {
    let mean[m] = sum(j, X[m,j]) / N;
    let variance[m] = sum(j, (X[m,j] - mean[m]) * (X[m,j] - mean[m])) / N;
    Y[m,n] = (X[m,n] - mean[m]) * rsqrt(variance[m]) * W[n];
}

// The blocks part at a branch, and index memory and registers by what they have loaded.
kernel cross_entropy(X: f16[M,N], labels: s32[M], out loss: f32[M], out dX: f16[M,N]) grid(M) {
    let label = labels[block.x];
    if label < 0 {
        loss[block.x] = 0;
        dX[block.x,_] = 0;
        return;
    }
    let e = exp(f32(X[block.x,_]));
    let total = reduce_sum(e);
    loss[block.x] = log(total / e[label]) + X[block.x,label];
    dX[block.x,_] = f16(e / total - f32(arange(N) == label));
}
check cross_entropy(M=13) {
    labels[m] = where(m % 3 == 1, -1, m * 5 % N);
    let total[m] = sum(j, exp(X[m,j]));
    loss[m] = where(labels[m] < 0, 0, log(total[m]));
    dX[m,n] = where(labels[m] < 0, 0, exp(X[m,n]) / total[m] - where(n == labels[m], 1, 0));
}

// Variables and a shared tile that only some blocks write, in a loop, on a grid that is smaller than the tensors.
kernel some(X: s16[K,M,N], inout Y: s32[M,N], inout count: s32[1]) grid(M - 2, 2) {
    reg total: s32[N] = 0;
    reg turns: s32 = 0;
    shared last: s32[N] = 7;
    for k in 0..K {
        if (k + block.x) % 2 == 0 {
            total += X[k,block.x,_];
            turns += 1;
            if k > 0 { last = scan_sum(total, 0); }
        }
    }
    if block.y == 1 { Y[block.x,_] += total * turns + last; }
    atomic_add(count[0], 1);
}
check some(K=2, M=13) {
    Y in -99..99;
    count in 0..9;
    let total[m,n] = X[m % 2,m,n];
    Y[m,n] += where(m < M - 2, total[m,n] + where(m % 2 == 1, sum(j, where(j <= n, total[m,j], 0)), 7), 0);
    count[z] += 2 * (M - 2);
}
