// A quotient or a root that is a whole number comes out exactly, so truncating it loses nothing.
kernel quotients(X: f32[256], D: f32[256], out Y: s32[4,256]) grid(1) threads(64) {
    Y[0,_] = s32(X / 41);
    Y[1,_] = s32(X / D);
    Y[2,_] = s32(X / X);
    Y[3,_] = s32(sqrt(D * D));
}
check quotients() {
    X[j] = 41 * (j + 1);
    D[j] = j + 1;
    Y[r,j] = where(r == 1, 41, where(r == 2, 1, j + 1));
}
