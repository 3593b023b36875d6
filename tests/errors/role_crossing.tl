kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    reg count: s64 = 0;
    role all warps(4) {
        print(x); //~ ERROR cannot use it
        count += 1; //~ ERROR cannot change it
    }
}
