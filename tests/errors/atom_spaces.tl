kernel async(A: f32[128], out B: f32[128]) threads(32) {
    copy(A, B) with cp.async.b128; //~ ERROR from global to shared memory
}
kernel load_matrix(A: f16[16,16]) threads(32) {
    reg x: f16[16,16];
    copy(A, x) with ldmatrix.x4; //~ ERROR from shared memory to registers
}
kernel store_matrix(A: f16[16,16], out B: f16[16,16]) threads(32) {
    copy(load(A), B) with stmatrix.x4; //~ ERROR from registers to shared memory
}
kernel no_memory(A: f32[64]) threads(32) {
    reg x: f32[32];
    copy(load(A)[0..32], x) with vector.b32; //~ ERROR both of these tiles are in registers
}
