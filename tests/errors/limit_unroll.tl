kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    for i in 0..1000000 unroll {} //~ ERROR limit is 4096
}
