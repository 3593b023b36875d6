// One f64 atom, whose last product of an iteration comes just before the first of the next.
// test: --arch sm_90
// test: -D BM=8
const BM = 16;

kernel lone(A: f64[BM,K], B: f64[8,K], out C: f64[BM,8]) grid(1) threads(32) {
    reg acc: f64[BM,8] = 0;
    for k in 0..ceil_div(K,32) stages(3) {
        shared a: f64[BM,32] = tile(A, (BM,32), (0,k));
        shared b: f64[8,32] = tile(B, (8,32), (0,k));
        mma(acc, a, b);
    }
    C = acc;
}

check lone(K=200) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
