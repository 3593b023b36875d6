kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    C[block.w, 0] = 1; //~ ERROR x, y and z
    C[block, 0] = 1; //~ ERROR needs an axis
}
