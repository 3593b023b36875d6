// The loop leaves its stages open. W gets a ring, since an operand is computed from it, and X gets none.
kernel k(A: f16[8,16,16], W: s8[8,16,16], X: f32[8,16,16], out C: f32[16,16], out Y: f32[16,16]) grid(1) threads(32) {
    reg acc: f32[16,16] = 0;
    reg total: f32[16,16] = 0;
    for i in 0..8 {
        mma(acc, A[i,_,_], f16(W[i,_,_]));
        total += X[i,_,_];
    }
    C = acc;
    Y = total;
}
