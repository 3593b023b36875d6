kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[32,16] = 0;
    shared b: f16[16,64] = 0;
    reg acc: f32[32,64] = 0;
    mma(acc, a, b); //~ ERROR transpose
}
