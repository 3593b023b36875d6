const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2,1));

kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[32,32] = 0;
    reg acc: f32[32,32] = 0;
    mma(acc, a, a) with tma; //~ ERROR an mma atom or a tiled mma
    mma(acc, a[_,0..8], a[_,0..8]) with MMA; //~ ERROR K is 8
    mma(acc, a, a) with tiled_mma(MMA.atom, (2,4,1)); //~ ERROR needs 256 threads
}
