// The tiles a and b are needed at once, and c takes the place of one of them.
kernel k(X: f32[128], out Y: f32[2,128]) grid(1) threads(32) {
    shared a: f32[128] = X;
    shared b: f32[128] = X;
    Y[0,_] = a + b;
    shared c: f32[128] = X;
    Y[1,_] = c;
}
