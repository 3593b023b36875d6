kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    A[0,0] = 1; //~ ERROR an input
    atomic_add(I[0], 1); //~ ERROR an input
}
