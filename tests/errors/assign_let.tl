kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    let y = x + 1;
    y = x; //~ ERROR no variable
    let i = 0;
    i += 1; //~ ERROR no variable
    x + 1 = y; //~ ERROR cannot write
}
