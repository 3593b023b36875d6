// A slice of a shared tile keeps the tile's strides and swizzle when wgmma reads it. Small integers make the sums exact.
// test: -D 'LAYOUT=tile_to_shape(compose(swizzle(3,3,3), (8,64):(64,1)), (128,128), (1,0))'
// test: -D 'LAYOUT=tile_to_shape(compose(swizzle(2,3,3), (8,32):(32,1)), (128,128))'
// test: -D 'LAYOUT=tile_to_shape(compose(swizzle(3,3,3), (64,8):(1,64)), (128,128))'
// test: -D 'LAYOUT=tile_to_shape((8,8):(8,1), (128,128))'
const LAYOUT = tile_to_shape(compose(swizzle(3,3,3), (8,64):(64,1)), (128,128));
const ATOM = wgmma.m64n64k16.f32.bf16.bf16;

kernel halves(X: bf16[128,128], out C: f32[64,64]) grid(1) threads(128) {
    shared x: bf16[128,128] @ LAYOUT;
    copy(X, x);
    reg acc: f32[64,64] = 0;
    mma(acc, tile(x, (64,128), (1,0)), tile(x, (64,128), (0,0))) with ATOM;
    copy(acc, C);
}

// Each quarter is chosen at run time.
kernel quarters(X: bf16[128,128], out C: f32[64,64], steps: s32) grid(1) threads(128) {
    shared x: bf16[128,128] @ LAYOUT;
    copy(X, x);
    reg acc: f32[64,64] = 0;
    for i in 0..steps { mma(acc, tile(x, (64,64), (i % 2, i / 2 % 2)), tile(x, (64,64), (1,1))) with ATOM; }
    copy(acc, C);
}

check halves() {
    X[i,j] = round(2 * X[i,j]);
    C[m,n] = sum(k, X[64 + m,k] * X[n,k]);
}
check quarters(steps=3) {
    X[i,j] = round(2 * X[i,j]);
    C[m,n] = sum(k in 0..64, (X[m,k] + X[64 + m,k] + X[m,64 + k]) * X[64 + n,64 + k]);
}
