kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    pipe p[0] {} //~ ERROR from 1 to 32
    pipe q[2] { t: f16[8]; t: f32[8]; } //~ ERROR already has a field
    for i in 0..M { pipe r[2] {} } //~ ERROR top level
    skip A; //~ ERROR expected a pipe
}
