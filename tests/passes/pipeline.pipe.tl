// A loop that feeds wgmma gets a pipe in place of cp.async groups.
// test: --arch sm_90a
kernel k(A: f16[64,512], out C: f32[64,64]) grid(1) threads(128) schedule(roles=false) {
    reg acc: f32[64,64] = 0;
    for i in 0..8 stages(3) {
        shared a: f16[64,64] = tile(A, (64,64), (0,i));
        mma(acc, a, a);
    }
    C = acc;
}
