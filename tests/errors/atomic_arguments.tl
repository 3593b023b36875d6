kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    atomic_add(x, 1); //~ ERROR global or shared memory
    atomic_xor(C[0,0], 1); //~ ERROR no atomic_xor on f32
    if last_arrival(C[0,0], 4) {} //~ ERROR one s32 or u32
}
