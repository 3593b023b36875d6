// The first loop gets the schedule's stages, and the second keeps its own.
kernel k(A: f16[16,512], out C: f32[16,16]) grid(1) threads(32) schedule(stages=3) {
    reg acc: f32[16,16] = 0;
    for i in 0..8 {
        shared a: f16[16,32] = tile(A, (16,32), (0,i));
        mma(acc, a, a);
    }
    for i in 8..16 stages(2) {
        shared a: f16[16,32] = tile(A, (16,32), (0,i));
        mma(acc, a, a);
    }
    C = acc;
}
