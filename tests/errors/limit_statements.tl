kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    for i in 0..4096 unroll { for j in 0..4096 unroll { print(i); } } //~ ERROR statements
}
