kernel k(X: f32[4,128], scratch W: f32[4,128], out Y: f32[128]) grid(1) {
    pipe p[1] { }
    role w warps(1) { for k in 0..4 { put p { W[k,_] = X[k,_] * 2; } } }
    role r warps(1) { reg s: f32[128] = 0;
        for k in 0..4 stages(2) { take p { } shared a: f32[128]; copy(W[k,_], a); s += a; } //~ ERROR may hand over
        Y = s; }
}
