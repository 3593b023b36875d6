kernel padded(A: f16[64,64], B: f16[64,64]) threads(128) {
    shared b: f16[64,64] @ (64,64):(72,1) = B;
    reg acc: f32[64,64] = 0;
    mma(acc, A, b) with wgmma.m64n64k16.f32.f16.f16; //~ ERROR groups of 8 rows
}
kernel swizzled(A: f16[64,64], B: f16[64,64]) threads(128) {
    shared a: f16[64,64] @ swizzle(3,2,4) = A;
    reg acc: f32[64,64] = 0;
    mma(acc, a, B) with wgmma.m64n64k16.f32.f16.f16; //~ ERROR operand A: its swizzle
}
kernel major(A: s8[64,32], B: s8[128,32]) threads(128) {
    shared b: s8[128,32] @ tile_to_shape(mn_major(s8, 128), (128,32)) = B;
    reg acc: s32[64,128] = 0;
    mma(acc, A, b) with wgmma.m64n128k32.s32.s8.s8; //~ ERROR must be contiguous along K
}
