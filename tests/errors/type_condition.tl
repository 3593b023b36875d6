kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    if x > 0 {} //~ ERROR where(...)
    if n {} //~ ERROR one bool
    let y = where(x, 1, 0); //~ ERROR of bools
    let z = s && true; //~ ERROR needs bools
}
