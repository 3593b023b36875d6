// Misaligned rows that move in whole vectors, by way of shared memory.
// test: -D schedule.windows=2
// test: -D schedule.windows=2 -D T=s8 --arch sm_75
// test: -D schedule.windows=1 -D T=s32 -D schedule.threads=96
// test: -D schedule.windows=1 --arch sm_90a
const T = s16;

kernel transposed(X: T[M,N], out Y: T[N,M]) grid(ceil_div(M,64), ceil_div(N,64)) {
    copy(transpose(tile(X, (64,64), (block.x,block.y))), tile(Y, (64,64), (block.y,block.x)));
}
check transposed(M=67, N=77) { Y[j,i] = X[i,j]; }
check transposed(M=3, N=5) { Y[j,i] = X[i,j]; }

// Both ends of these views are edges, and what lies beyond them must stay as it is.
kernel shifted(X: T[M,N], inout Y: T[M,N], low: s32, high: s32) grid(M) {
    let (x, y) = (fill(X[block.x,_][low..high], 5), Y[block.x,_][low..high]);
    y[-3..297] = x[-1..299] ^ y[-3..297];
}
check shifted(M=9, N=301, low=2, high=290) {
    Y[i,j] = where(j >= low && j < high, where(j + 2 < high, X[i,min(j + 2, N - 1)], 5) ^ Y[i,j], Y[i,j]);
}
check shifted(M=9, N=31, low=9, high=12) {
    Y[i,j] = where(j >= low && j < high, where(j + 2 < high, X[i,min(j + 2, N - 1)], 5) ^ Y[i,j], Y[i,j]);
}

// Whole rows are one run if the tensor is dense. One element is then written again, and another read back.
kernel short_rows(X: T[M,11], out Y: T[M,11], out Z: T[M]) grid(ceil_div(M,37)) {
    let rows = tile(Y, (37,11), (block.x,0));
    rows = ~tile(X, (37,11), (block.x,0));
    rows[_,3] = 1;
    tile(Z, 37, block.x) = rows[_,4];
}
check short_rows(M=80) {
    Y[i,j] = where(j == 3, 1, ~X[i,j]);
    Z[i] = ~X[i,4];
}

// In a loop, with rows that an index picks.
kernel picked(X: T[M,N], I: s32[K], out Y: s32[N]) grid(ceil_div(N,96)) {
    reg total: s32[4,96] = 0;
    for k in 0..ceil_div(K,4) {
        shared rows: T[4,96] = X[fill(tile(I, 4, k), -1), block.x * 96..block.x * 96 + 96];
        total += rows >> 8;
    }
    tile(Y, 96, block.x) = reshape(reduce_sum(total, 0), (96,));
}
check picked(M=9, N=101, K=11) {
    I in 0..M;
    Y[j] = sum(k, X[I[k],j] >> 8);
}
