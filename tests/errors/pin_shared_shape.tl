kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[128,64] @ compose(swizzle(3,3,3), (8,64):(64,1)); //~ ERROR tile_to_shape
    shared b: f16[8,4] @ (4,8):(8,1); //~ ERROR has the shape
}
