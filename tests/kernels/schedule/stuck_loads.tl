// The schedule's stages leave in place a load whose index the loop carries, and run any others ahead.
// test: --arch sm_80 -D schedule.stages=3
// test: --arch sm_90a -D schedule.stages=3 -D schedule.roles=false
kernel one_stuck(A: f16[64,K], B: f16[32,K], out C: f32[64,32]) grid(1) {
    reg acc: f32[64,32] = 0;
    reg at: s64 = 0;
    for k in 0..K/32 {
        mma(acc, tile(A, (64,32), (0,k)), tile(B, (32,32), (0,at)));
        at = at + 1;
    }
    C = acc;
}
check one_stuck(K=160) { C[m,n] = sum(k, A[m,k] * B[n,k]); }

kernel both_stuck(A: f16[64,K], B: f16[32,K], out C: f32[64,32]) grid(1) {
    reg acc: f32[64,32] = 0;
    reg at: s64 = 0;
    for k in 0..K/32 {
        mma(acc, tile(A, (64,32), (0,at)), tile(B, (32,32), (0,at)));
        at = at + 1;
    }
    C = acc;
}
check both_stuck(K=160) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
