kernel padded(A: f16[16,64]) threads(32) {
    shared a: f16[16,64] @ (16,64):(72,1);
    copy(A, a) with tma; //~ ERROR padded rows
}
kernel swizzled(A: f16[16,64]) threads(32) {
    shared a: f16[16,64] @ swizzle(3,2,4);
    copy(A, a) with tma; //~ ERROR swizzle is none of
}
kernel turned(A: f16[16,64]) threads(32) {
    shared a: f16[16,64] @ (16,64):(1,16);
    copy(A, a) with tma; //~ ERROR does not have 16 contiguous bytes
}
