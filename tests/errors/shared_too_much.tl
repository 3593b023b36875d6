// test: --arch sm_86
kernel k(A: f32[M,128], out B: f32[64,128]) threads(128) { //~ ERROR on sm_86 a block has at most
    shared total: f32[64,128] = 0;
    for i in 0..M / 64 stages(3) {
        shared a: f32[64,128] = tile(A, (64,128), (i,0));
        total += a;
    }
    copy(total, B);
}
