kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg a: f32[64] @ (32,2):(1,16); //~ ERROR no thread
    reg b: f32[64] @ (32,4):(1,32); //~ ERROR reaches index 64
    reg c: f32[64] @ 64:1; //~ ERROR two modes
}
