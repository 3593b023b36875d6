const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2,1));

kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[24,64];
    let source = tile(A, (24,64), (0,0));
    copy(source, a) with MMA; //~ ERROR a copy atom or a tiled copy
    copy(source, a) with tiled_copy(auto, (16,8):(8,1), (1,8)); //~ ERROR no multiple
    copy(source, a) with tiled_copy(auto, (8,32):(32,1), (1,2)); //~ ERROR needs 256 threads
    copy(source, a) with tiled_copy(auto, (8,8):(8,1), (1,4), f32); //~ ERROR is for f32
}
