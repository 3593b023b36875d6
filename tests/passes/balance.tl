// Without TMA the loader copies with its threads, so it takes the registers that the other role can spare.
// test: --arch sm_90a --general
kernel k(X: f32[M,N], out Y: f32[32,32]) grid(1) blocks_per_sm(2) {
    pipe p[1] { s: f32[32,32]; }
    role loader warps(4) regs(24) { put p { copy(tile(X, (32,32), (0,0)), s); } }
    role user warps(4) regs(232) { take p { Y = s; } }
}
