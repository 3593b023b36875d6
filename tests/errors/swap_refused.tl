kernel k(A: f16[64,16], B: f16[64,16], out C: f32[64,64]) grid(1) schedule(swap=true) { //~ ERROR swap cannot be true
    reg acc: f32[64,64] = 0;
    mma(acc, A, B);
    C = acc;
}
