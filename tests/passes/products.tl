// The product gets an atom, its operands get that atom's layouts, and K is split into two steps.
kernel k(A: f16[16,32], B: f16[8,32], out C: f32[16,8]) grid(1) threads(32) {
    shared a: f16[16,32] = A;
    shared b: f16[8,32] = B;
    reg acc: f32[16,8] = 0;
    mma(acc, a, b);
    C = acc;
}
