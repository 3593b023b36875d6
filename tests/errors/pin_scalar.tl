kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg a: f32 @ 1:0; //~ ERROR no layout
    let b @ 1:0 = n; //~ ERROR only a tile
}
