// A `where`, an `if` or a shift of literals takes the type that it meets.
fn same(x) = x;

fn by_sign(X, i) {
    if X[i] > 0 { return 0.1; }
    if X[i + 1] > 0 { return 0.2; }
    return 0.3;
}

// Each row says whether a way of choosing gave exactly the f64 that it should.
kernel digits(X: f64[8], wanted: f64[8], out Y: bool[11,8]) grid(1) threads(32) {
    reg signs: f64[8] = X;
    let named = where(signs > 0, 0.1, 0.2);
    signs = -signs;
    Y[0,_] = wanted == where(X > 0, 0.1, 0.2);
    Y[1,_] = wanted == same(named);
    Y[2,_] = wanted == f64(named);
    Y[3,_] = wanted == -where(X > 0, -0.2, -0.4) / 2;
    Y[4,_] = wanted == reshape(transpose(reshape(named, (8,1))), 8);
    Y[5,_] = wanted[1] == named[1];
    Y[6,_] = wanted[0] == (if X[0] > 0 { 0.1 } else { 0.2 });
    Y[7,_] = wanted[0] == by_sign(X, 0) && wanted[1] == by_sign(X, 1);
    Y[8,_] = wanted == (if X[1] > 0 { 7 } else { where(X > 0, 0.1, 0.2) });
    Y[9,_] = abs(X) * where(X > 0, 1e-60, 1e60) == where(X > 0, f64(1e-60), 1e60);
    Y[10,_] = wanted[0] == broadcast(0.1, 8);
}
check digits() {
    X[j] = 1 - j % 2 * 2;
    wanted[j] = where(j % 2 == 0, 0.1, 0.2);
    Y[r,j] = true;
}

kernel narrow(H: f16[8], I: s8[8], out Y: f16[3,8], out Z: s8[8], out F: f32[2,8]) grid(1) threads(32) {
    assert type(H * where(H > 0, 0.5, 2)) == f16 && type(where(H > 0, 0.5, 2)) == f32 && type(1 << I) == s64;
    Y[0,_] = H * where(I > 0, 0.5, 2);
    Y[1,_] = H * (where(I > 0, 1, 5) / 2);
    copy(where(I > 0, 1, -1), Y[2,_]);
    Z = I + where(I > 0, 1, -1);
    F[0,_] = H * (where(I > 0, 1.0, 2.0) / (1 << 28)) * (1 << 28);
    F[1,_] = I * where(I > 0, 0.5, 2);
}
check narrow() {
    H[j] = j + 1;
    I[j] = j - 3;
    Y[r,j] = where(r == 0, H[j] * where(j > 3, 0.5, 2), where(r == 1, H[j] * where(j > 3, 0, 2), where(j > 3, 1, -1)));
    Z[j] = j - 3 + where(j > 3, 1, -1);
    F[r,j] = where(r == 0, (j + 1) * where(j > 3, 1.0, 2.0), (j - 3) * where(j > 3, 0.5, 2));
}

kernel shifts(X: u8[4], W: u32[4], out Y: s64[5,4], out Z: u32[4], n: s32) grid(1) threads(32) {
    Y[0,_] = 1 << X;
    Y[1,_] = (1 << X) - 1;
    Y[2,_] = s64(X < 1 << X);
    Y[3,_] = X + (1 << n);
    Y[4,_] = 0x7f0000000000 >> X;
    Z = W & ((1 << n) - 1);
}
check shifts(n=20) {
    X[j] = 40;
    W[j] = 0xfff12345;
    Y[r,j] = where(r == 0, 1 << 40, where(r == 1, (1 << 40) - 1, where(r == 2, 1, where(r == 3, 40 + (1 << 20), 0x7f))));
    Z[j] = 0x12345;
}
