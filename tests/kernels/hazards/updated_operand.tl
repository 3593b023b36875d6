// An operand in tensor memory is updated in place between two products. One thread issues the second, so a barrier must
// follow the update, which both reads and writes the tile.

kernel straight(A: f16[128,16], B: f16[32,16], out C: f32[128,32]) threads(128) {
    shared b = B;
    tmem a = A;
    tmem acc: f32[128,32] = 0;
    mma(acc, a, b);
    a *= 2;
    mma(acc, a, b);
    C = acc;
}
check straight() { C[m,n] = 3 * sum(k, A[m,k] * B[n,k]); }

kernel looped(A: f16[128,16], B: f16[32,16], out C: f32[128,32], steps: s32) threads(256) {
    shared b = B;
    tmem a = A;
    tmem acc: f32[128,32] = 0;
    for i in 0..steps {
        mma(acc, a, b);
        a *= 2;
    }
    C = acc;
}
check looped(steps=3) { C[m,n] = 7 * sum(k, A[m,k] * B[n,k]); }
