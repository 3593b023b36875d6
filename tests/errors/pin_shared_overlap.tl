kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[8,8] @ (8,8):(4,1); //~ ERROR injective
}
