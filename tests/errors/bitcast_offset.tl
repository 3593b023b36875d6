kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = bitcast(A[0, n..n+8], f32); //~ ERROR known to start
    let b = bitcast(compose(A[0,_], 8:2), f32); //~ ERROR no neighbours
}
