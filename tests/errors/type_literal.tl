kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg a: s8[4] = 128; //~ ERROR no value 128
    reg b: u32[4] = -1; //~ ERROR no value -1
    reg c: f16[4] = 70000; //~ ERROR 65504
}
