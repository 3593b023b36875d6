kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = exp(n); //~ ERROR needs floats
    let b = popcount(s); //~ ERROR an integer
    let c = s & 1; //~ ERROR does not apply to floats
}
