// Each copy gets its instructions. In the general entry it branches on the alignment of its own operand.
// test: --general
kernel k(X: f32[128], out Y: f32[128]) grid(1) threads(32) {
    shared s: f32[128] = X;
    Y = s * 2;
}
