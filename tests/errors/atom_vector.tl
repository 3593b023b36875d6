kernel too_few(A: f32[64], out B: f32[64]) threads(32) {
    copy(A, B) with tiled_copy(vector.b128, 32, 2); //~ ERROR each thread here has 2
}
kernel padded(A: f16[16,64]) threads(128) {
    shared a: f16[16,64] @ (16,64):(68,1);
    copy(A, a) with cp.async.b128; //~ ERROR thread 8 would write offsets 68,
}
kernel edge(A: f32[N], out B: f32[128], n: s32) threads(32) {
    copy(tile(A[0..n], 128, 0), B) with vector.b128; //~ ERROR an edge of this view of A
}
kernel filled(A: f32[N]) threads(32) {
    shared a: f32[128];
    copy(fill(tile(A, 128, 0), 1), a) with cp.async.b128; //~ ERROR can fill only with 0
}
