// A swizzled tile that TMA fills, and each stage of a small one, is aligned whatever is declared before it.
// test: -D SMALL=1
// test: -D COLUMNS=32 -D BITS=2
// test: -D COLUMNS=16 -D BITS=1
const SMALL = 64;
const COLUMNS = 64;
const BITS = 3;

kernel after_small(S: f16[SMALL], X: f16[64,COLUMNS], out R: f16[SMALL], out Y: f16[64,COLUMNS]) grid(1) threads(128) {
    shared small: f16[SMALL];
    shared x: f16[64,COLUMNS] @ swizzle(BITS,3,3);
    copy(S, small);
    copy(X, x) with tma;
    copy(-x, Y);
    copy(small, R);
}

kernel small_stages(X: f16[N], out Y: f16[N]) grid(1) threads(32) {
    for i in 0..ceil_div(N,32) stages(3) {
        shared x: f16[32];
        copy(tile(X, 32, i), x) with tma;
        copy(-x, tile(Y, 32, i));
    }
}

check after_small() { R[i] = S[i]; Y[i,j] = -X[i,j]; }
check small_stages(N=200) { Y[i] = -X[i]; }
