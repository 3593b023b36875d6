kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    let a = x / M; //~ ERROR f32(...)
    let b = s32(x) + u32(x); //~ ERROR do not mix
    let c = coord(x,0) * 0.5; //~ ERROR cast
}
