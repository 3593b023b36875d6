// Layouts that other tile compilers have got wrong for wgmma and TMA.

// A slice keeps its buffer's strides.
kernel halves(A: bf16[128,128], B: bf16[64,128], out C: f32[128,64]) threads(128) {
    shared a: bf16[128,128] = A;
    shared b: bf16[64,128] = B;
    for half in 0..2 {
        reg acc: f32[64,64] = 0;
        mma(acc, tile(a, (64,128), (half,0)), b) with wgmma.m64n64k16.f32.bf16.bf16;
        copy(acc, tile(C, (64,64), (half,0)));
    }
}
check halves() {
    A[m,k] = round(2 * A[m,k]);
    B[n,k] = round(2 * B[n,k]);
    C[m,n] = sum(k, A[m,k] * B[n,k]);
    tolerance(0, 0);
}

// A small tile before a swizzled one must not leave that under-aligned.
kernel after_a_small_tile(S: u8[128], X: f16[64,64], out T: u8[128], out Y: f16[64,64]) threads(128) {
    shared small: u8[128] = S;
    shared x: f16[64,64] @ tile_to_shape(k_major(f16, 128), (64,64));
    copy(X, x) with tma;
    copy(load(x), Y);
    copy(small, T);
}
check after_a_small_tile() { T[i] = S[i]; Y[i,j] = X[i,j]; }

// Nor may a stage of 64 bytes leave the next so.
kernel small_stages(X: f16[N], out Y: f16[N]) threads(32) {
    for i in 0..ceil_div(N,32) stages(3) {
        shared x: f16[32];
        copy(tile(X, 32, i), x) with tma;
        copy(load(x), tile(Y, 32, i));
    }
}
check small_stages(N=200) { Y[i] = X[i]; }
