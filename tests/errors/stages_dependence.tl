kernel on_memory(inout A: f32[N]) threads(32) {
    for i in 0..N / 32 stages(2) {
        shared a: f32[32];
        copy(tile(A, 32, i), a); //~ ERROR depends on A, which the loop writes
        copy(a + 1, tile(A, 32, i + 1));
    }
}
kernel on_a_variable(A: s32[N]) threads(32) {
    reg next: s32 = 0;
    for i in 0..4 stages(2) {
        shared a: s32[32];
        copy(tile(A, 32, next), a); //~ ERROR depends on next
        next = a[0];
    }
}
