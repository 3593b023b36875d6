// test: --arch sm_90
kernel product(A: f16[64,16], B: f16[8,16]) threads(128) {
    reg acc: f32[64,8] = 0;
    mma(acc, A, B) with wgmma.m64n8k16.f32.f16.f16; //~ ERROR needs sm_90a
}
kernel registers() {
    role only warps(4) regs(64) {} //~ ERROR regs needs sm_90a
}
