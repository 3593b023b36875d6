// With 32 registers for each thread, ptxas takes only the smallest f64 atom.
// test: --arch sm_90
kernel product(A: f64[64,16], B: f64[64,16], out C: f64[64,64]) threads(1024) blocks_per_sm(2) {
    reg acc: f64[64,64] = 0;
    mma(acc, A, B);
    copy(acc, C);
}

check product() { C[m,n] = sum(k, A[m,k] * B[n,k]); }
