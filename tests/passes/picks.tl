// The element that a label picks is found by a reduction, and the row stays in its threads' registers.
kernel k(X: f32[M,64], labels: s32[M], out Y: f32[M]) grid(M) threads(128) {
    let x = exp(X[block.x,_]);
    Y[block.x] = x[labels[block.x]];
}
