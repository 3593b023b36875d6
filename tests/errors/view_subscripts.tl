kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = A[0]; //~ ERROR needs 2 subscripts
    let b = A[s, 0]; //~ ERROR must be an integer
    let c = A[tile(C, (4,4), (0,0)), 0]; //~ ERROR of integers
}
