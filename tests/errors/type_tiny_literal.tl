kernel k(H: f16[4], F: f32[4], out Y: f32[4]) threads(32) {
    Y = H * 1e-8; //~ ERROR f16 would round 1e-08 to zero
    Y = max(F, -1e-50); //~ ERROR f32 would round -1e-50 to zero
    Y = H + where(H > 0, 1e-8, 1); //~ ERROR f16 would round 1e-08 to zero
    reg a: e4m3[4] = 0.0001; //~ ERROR e4m3 would round 0.0001 to zero
    Y = fill(H, 1e-9); //~ ERROR f16 would round 1e-09 to zero
    Y = F * (1e-200 * 1e-200); //~ ERROR too small for f64
    Y = F * (1e200 * 1e200); //~ ERROR too large for f64
}
