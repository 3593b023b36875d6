// A slice whose bounds differ by a constant has that extent, whatever their type and wherever they are read from.
kernel slices(X: f32[N], I: s32[2], J: u8[1], out Y: f32[6,64], n: s32) grid(1) threads(64) {
    let s = I[0];
    Y[0,_] = X[s..s + 64];
    Y[1,_] = X[I[1] - 3..I[1] + 61];
    Y[2,_] = X[s * 64..(s + 1) * 64];
    let j = J[0] + J[0] - J[0] * 2 + J[0] * 3 - J[0] - J[0] - 50 + 50;
    Y[3,_] = X[j..j + 64];
    reg at: s64 = 0;
    for i in 0..n {
        Y[4,_] = X[at..at + 64];
        at += 64;
    }
    // A read after a write is a new one.
    let before = at;
    at = 5;
    Y[5,_] = X[before - at..before - at + 64];
}

check slices(N=400, n=3) {
    I[i] = 2 + 9 * i;
    J[i] = 250;
    Y[r,i] = X[i + where(r == 0, 2, where(r == 1, 8, where(r == 3, 250, where(r == 5, 187, 128))))];
}
