const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2,1));

kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg a: f32[48,16] @ MMA.C; //~ ERROR no multiple
    reg b: f32[512] @ MMA.C; //~ ERROR rank 2
    reg c: f32[32,16] @ MMA; //~ ERROR MMA.C
}
