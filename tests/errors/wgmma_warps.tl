kernel k(A: f16[64,16], B: f16[8,16]) {
    role idle warps(1) {}
    role math warps(4) {
        reg acc: f32[64,8] = 0;
        mma(acc, A, B) with wgmma.m64n8k16.f32.f16.f16; //~ ERROR warps 1 to 4 run here
    }
}
