kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg a: f32[M]; //~ ERROR known at compile time
    shared b: f32[0]; //~ ERROR from 1 to
    shared c: f32; //~ ERROR needs a shape
    reg d: f32[1,1,1,1,1,1,1]; //~ ERROR 7 modes
}
