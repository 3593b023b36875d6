const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2,1));

kernel k() {
    role math warps(2) {
        reg acc: f32[32,16] @ MMA.C = 0; //~ ERROR the role 'math' has 64
    }
}
