kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    pipe p[2] { t: f16[8,8]; }
    t = 0; //~ ERROR only within
    print(p.t); //~ ERROR only within
    print(p.u); //~ ERROR no field
}
