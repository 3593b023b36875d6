kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    broadcast(tile(C, (1,8), (0,0)), (8,8)) = 1; //~ ERROR more than once
    compose(C[0,_], (4,4):(1,2)) = 1; //~ ERROR more than once
}
