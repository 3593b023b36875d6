kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = bitcast(tile(A, (4,3), (0,0)), f32); //~ ERROR multiple of 2
}
