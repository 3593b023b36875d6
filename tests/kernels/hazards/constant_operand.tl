// A product with K = 8, whose B is a negative constant: as it is written, and as the fill past a known edge.
// test: --arch sm_75
// test: -D T=bf16
const T = f16;

kernel negated(A: T[16,8], B: T[7,8], out C: f32[16,16]) grid(1) threads(32) {
    reg acc: f32[16,16] = 0;
    reg twos: T[16,8] = -2;
    reg filled: T[16,8] = tile(fill(B, -1), (16,8), (0,0));
    mma(acc, A, twos);
    mma(acc, A, filled);
    C = acc;
}

check negated() { C[m,n] = sum(k, A[m,k] * (where(n < 7, B[min(n,6),k], -1) - 2)); }
