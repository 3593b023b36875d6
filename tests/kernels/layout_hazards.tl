// Layouts that other tile compilers have got wrong.
// test: --arch sm_90a

// A bitcast must rescale the swizzle with the elements.
kernel swizzled_bitcast(X: bf16[64,64], out Y: u32[64,32], out Z: u8[64,128]) threads(128) {
    shared x: bf16[64,64] @ tile_to_shape(k_major(bf16, 128), (64,64)) = X;
    copy(bitcast(bitcast(x, f32), u32), Y);
    copy(bitcast(x, u8), Z);
}
check swizzled_bitcast() {
    Y[i,j] = s64(bitcast(X[i,2*j], u16)) + 65536 * s64(bitcast(X[i,2*j + 1], u16));
    Z[i,j] = s64(bitcast(X[i,j / 2], u16)) >> j % 2 * 8 & 255;
}

// A bulk copy must not ignore the padding. In a put, and out of shared memory, TMA is tried unasked.
kernel padded_rows(X: f16[16,64], out Y: f16[16,64]) {
    pipe p[1] { x: f16[16,64] @ (16,64):(72,1); }
    role load warps(1) { put p { copy(X, x); } }
    role store warps(1) { take p { copy(x, Y); } }
}
check padded_rows() { Y[i,j] = X[i,j]; }

// Whether the composition divides evenly depends on M.
kernel run_time_composition(X: s32[M,8], out Y: s32[6]) threads(32) {
    copy(compose(X, 6:3), Y);
}
check run_time_composition(M=4) { Y[i] = X[3 * i % M, 3 * i / M]; }
check run_time_composition(M=6) { Y[i] = X[3 * i % M, 3 * i / M]; }
check run_time_composition(M=1) { Y[i] = if 3 * i < 8 { X[0, 3 * i] } else { 0 }; }
