kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    if n > 0 { role a warps(2) {} } //~ ERROR top level
    role b warps(4) {}
    C[0,0] = 1; //~ ERROR may follow a role
}
