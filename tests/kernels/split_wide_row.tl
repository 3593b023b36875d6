// A row that is too long for the registers of one block, and so must not be refused before it is split.
const N = 40001;

kernel centre(X: s32[1,N], out Y: s32[1,N]) grid(1) threads(32) schedule(split=8) {
    let x = load(X);
    Y = x - reduce_max(x, 1);
}
check centre() {
    X in -1000000..1000000;
    let largest[m] = max(j, X[m,j]);
    Y[m,n] = X[m,n] - largest[m];
}
