// test: --arch sm_75
kernel async(A: f32[128]) threads(32) {
    shared a: f32[128];
    copy(A, a) with cp.async.b128; //~ ERROR needs sm_80 or later
}
kernel product(A: bf16[16,16], B: bf16[8,16]) threads(32) {
    reg acc: f32[16,8] = 0;
    mma(acc, A, B) with mma.m16n8k16.f32.bf16.bf16.f32; //~ ERROR needs sm_80 or later
}
kernel piped() {
    pipe p[2] {} //~ ERROR a pipe needs sm_80
    role first warps(1) { put p {} }
    role second warps(1) { take p {} }
}
