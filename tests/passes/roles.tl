// Warps of their own load the ring and store the result.
// test: --arch sm_90a
kernel k(A: f16[64,512], out C: f32[64,64]) grid(1) threads(128) schedule(roles=true, drain=64, stages=3) {
    reg acc: f32[64,64] = 0;
    for i in 0..8 {
        shared a: f16[64,64] = tile(A, (64,64), (0,i));
        mma(acc, a, a);
    }
    C = acc;
}
