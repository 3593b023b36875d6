kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    const T = 1 tune(1, 2); //~ ERROR top-level
}
