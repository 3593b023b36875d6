// Each iteration loads a wgmma's A into registers. On a GPU the previous product must be done before those loads start.
// test: --arch sm_90a
kernel reloaded(A: s8[128,K], B: u8[16,K], out C: s32[128,16]) grid(1) threads(128) {
    reg acc: s32[128,16] = 4;
    for k in 0..ceil_div(K,96) stages(4) {
        reg a: s8[128,96] = tile(A, (128,96), (0,k));
        shared b: u8[16,96] = tile(B, (16,96), (0,k));
        mma(acc, a, b);
    }
    C = acc;
}

check reloaded(K=960) { C[m,n] = 4 + sum(k, A[m,k] * B[n,k]); }
