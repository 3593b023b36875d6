kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    for i in 0..8 step(0) {} //~ ERROR positive
    for i in 0..M unroll {} //~ ERROR known at compile time
    for i in 0..8 unroll stages(2) {} //~ ERROR cannot have stages
    for i in 0..8 stages(0) {} //~ ERROR from 1 to 32
    for i in 0..s {} //~ ERROR must be an integer
}
