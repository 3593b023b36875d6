kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    pipe p[2] { t: f16[8,8]; }
    put p { t = 0; }
    take p { t = 1; } //~ ERROR within `take p`
}
