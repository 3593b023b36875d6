kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    let a = x + f32(arange(16)); //~ ERROR ranks differ
    let b = x + x[0..8, _]; //~ ERROR do not broadcast
    let c = broadcast(x, (16,32)); //~ ERROR is not 1
}
