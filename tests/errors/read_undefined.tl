kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[32,32] = 0;
    reg acc: f32[32,32];
    for i in 0..K { mma(acc, a, a); } //~ ERROR before anything is written
}
