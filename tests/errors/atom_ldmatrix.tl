const MMA = tiled_mma(mma.m16n8k16.f32.f16.f16.f32);
kernel padded(A: f16[16,16]) threads(32) {
    shared a: f16[16,16] @ (16,16):(20,1) = A;
    reg x: f16[16,16] @ MMA.A;
    copy(a, x) with ldmatrix.x4; //~ ERROR thread 1 would read offsets 20,21,
}
kernel needs_trans(A: f16[16,16]) threads(32) {
    shared a: f16[16,16] @ (16,16):(1,16) = A;
    reg x: f16[16,16] @ MMA.A;
    copy(a, x) with ldmatrix.x4; //~ ERROR thread 0 would read offsets 0,16,32,
}
kernel fine_swizzle(A: f16[16,16]) threads(32) {
    shared a: f16[16,16] @ swizzle(2,1,3) = A;
    reg x: f16[16,16] @ MMA.A;
    copy(a, x) with ldmatrix.x4; //~ ERROR the swizzle
}
kernel masked(A: f16[16,16], n: s32) threads(32) {
    shared a: f16[16,16] = A;
    reg x: f16[16,16] @ MMA.A;
    copy(tile(a[0..n,_], (16,16), (0,0)), x) with ldmatrix.x4; //~ ERROR cannot be masked
}
kernel wide_elements(A: f32[16,16]) threads(32) {
    shared a: f32[16,16] = A;
    reg x: f32[16,16];
    copy(a, x) with ldmatrix.x4.trans; //~ ERROR would split elements of f32
}
