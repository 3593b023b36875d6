kernel k(X: u8[4], H: f16[4], F: f32[4], out Y: u8[4], out Z: f16[4]) threads(32) {
    Y = X + where(X > 0, 300, 0); //~ ERROR u8 has no value 300
    Y = where(X > 0, 100, 0) * 3; //~ ERROR u8 has no value 300
    Y = 256 << X; //~ ERROR u8 has no value 256
    Y = X * where(X > 0, 0.5, 1); //~ ERROR f32 does not become u8
    Y = reduce_sum(X); //~ ERROR s32 does not become u8
    Z = reduce_sum(H) * F; //~ ERROR f32 does not become f16
}
