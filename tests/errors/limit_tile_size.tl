kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let x = load(tile(A, (65536,65536), (0,0))); //~ ERROR limit of 4194304
}
