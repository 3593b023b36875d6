// Each of the 16 codes decodes exactly, in each nibble of a word, alone and as the operand of a product.
// test: -D CODE=u4
// test: -D T=bf16
// test: -D CODE=u4 -D T=bf16
// test: -D T=s8
// test: -D CODE=u4 -D T=f16 --arch sm_75
const CODE = s4;
const T = f16;
const SUM = if T == s8 { s32 } else { f32 };
const LEAST = lowest(CODE);

kernel decode(X: CODE[32,32], out Y: T[32,32], out Z: T[32,32], out F: f32[32,32]) grid(1) threads(32) {
    let rows @ (32,32):(1,32) = X;
    Y = T(rows);
    let spaced @ (32,(2,4,4)):(1,(128,32,256)) = X;
    Z = T(spaced);
    F = f32(rows);
}

kernel product(X: CODE[32,32], I: T[32,32], out Y: SUM[32,32]) grid(1) threads(32) {
    shared x: CODE[32,32];
    copy(X, x);
    reg acc: SUM[32,32] = 0;
    mma(acc, T(x), I);
    copy(acc, Y);
}

check decode() {
    X[i,j] = LEAST + (i + (3 + i / 16 * 2) * j) % 16;
    Y[i,j] = X[i,j];
    Z[i,j] = X[i,j];
    F[i,j] = X[i,j];
}
check product() {
    X[i,j] = LEAST + (i + (3 + i / 16 * 2) * j) % 16;
    I[i,j] = where(i == j, 1, 0);
    Y[i,j] = X[i,j];
}
