kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    pipe p[2] { t: f16[8,8]; } //~ ERROR no `put` anywhere
    take p { print(t); }
}
