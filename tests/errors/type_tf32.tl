kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    reg t: tf32[16,16] = x; //~ ERROR write tf32(...)
}
