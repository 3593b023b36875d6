kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    let y = reshape(x, (8,16)); //~ ERROR of 256 elements
}
