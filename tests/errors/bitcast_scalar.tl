kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = bitcast(s, f16); //~ ERROR keep its width
    let b = bitcast(s > 0, u8); //~ ERROR bool
}
