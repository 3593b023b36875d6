// Sums that leave through a window, which takes their operands' memory, are read only once their wgmma has completed.
// test: --arch sm_90a
kernel product(A: s8[128,96], B: s8[16,96], out C: s32[128,16]) grid(1) threads(256) schedule(windows=2, roles=false) {
    reg acc: s32[128,16] = 0;
    mma(acc, A, B);
    C = acc;
}

check product() { C[m,n] = sum(k, A[m,k] * B[n,k]); }
