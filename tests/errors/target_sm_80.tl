// test: --arch sm_80
kernel fp8(A: e4m3[16,32], B: e4m3[8,32]) threads(32) {
    reg acc: f32[16,8] = 0;
    mma(acc, A, B) with mma.m16n8k32.f32.e4m3.e4m3.f32; //~ ERROR needs sm_89 or later
}
kernel bulk(A: f32[8,32]) threads(32) {
    shared a: f32[8,32];
    copy(A, a) with tma; //~ ERROR needs sm_90 or later
}
kernel clustered() grid(2) cluster(2) threads(32) {} //~ ERROR a cluster needs sm_90
