kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[8,16];
    copy(tile(A, (16,8), (0,0)), a); //~ ERROR equal shapes
}
