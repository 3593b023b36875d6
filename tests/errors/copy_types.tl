kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    copy(tile(A, (8,8), (0,0)), tile(C, (8,8), (0,0))); //~ ERROR write f32(...)
}
