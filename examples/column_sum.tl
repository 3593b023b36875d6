// The sum of each column. Where the columns make few blocks, the compiler splits the loop over a cluster.
// test: --arch sm_90a
const T = bf16;
const BM = tune(64, 256, 512, 2048);
const BN = tune(8, 16, 32, 64, 128);

kernel column_sum(X: T[M,N], out Y: f32[N]) grid(ceil_div(N,BN)) {
    reg total: f32[1,BN] = 0;
    for i in 0..ceil_div(M,BM) {
        total += reduce_sum(tile(X, (BM,BN), (i,block.x)), 0);
    }
    tile(Y, BN, block.x) = total[0,_];
}

check column_sum(M=2100, N=24) { Y[j] = sum(i, X[i,j]); }
check column_sum(M=67, N=131) { Y[j] = sum(i, X[i,j]); }
