// The tile is written by rows and read by columns, and gets a swizzle that suits both.
kernel k(X: f32[32,32], out Y: f32[32,32]) grid(1) threads(32) {
    shared s: f32[32,32] = X;
    Y = transpose(s);
}
