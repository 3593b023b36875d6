kernel k(A: f32[N], out B: f32[N]) threads(32) {
    for i in 0..N / 32 stages(3) { //~ ERROR nothing to run ahead
        copy(tile(A, 32, i), tile(B, 32, i));
    }
}
