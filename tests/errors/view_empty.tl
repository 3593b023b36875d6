kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let x = load(A[0, 4..4]); //~ ERROR empty
}
