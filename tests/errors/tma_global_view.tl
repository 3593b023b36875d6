kernel gathered(A: f16[M,64], I: s32[16]) threads(32) {
    shared a: f16[16,64];
    copy(A[load(I),_], a) with tma; //~ ERROR not a plain box
}
kernel filled(A: f16[M,64]) threads(32) {
    shared a: f16[16,64];
    copy(fill(tile(A, (16,64), (0,0)), 1), a) with tma; //~ ERROR fill only with 0
}
kernel offset(A: f16[16,80]) threads(32) {
    shared a: f16[16,64];
    copy(A[_,3..67], a) with tma; //~ ERROR multiple of 16 bytes
}
kernel rewritten(inout A: f16[16,64]) threads(32) {
    shared a: f16[16,64];
    copy(A, a) with tma; //~ ERROR also writes this tensor
    copy(a + a, A);
}
kernel to_registers(A: f16[16,64]) threads(32) {
    reg a: f16[16,64];
    copy(A, a) with tma; //~ ERROR only between global and shared memory
}
