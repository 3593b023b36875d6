kernel run_time(A: f16[M,K] @ (M,K):(pitch,step)) threads(128) {
    shared a: f16[16,64];
    copy(tile(A, (16,64), (0,0)), a) with cp.async.b128; //~ ERROR whose stride is step, not 1
}
kernel constant(A: f16[16,64] @ (16,64):(128,2)) threads(128) {
    shared a: f16[16,64];
    copy(A, a) with tiled_copy(cp.async.b128, (16,8):(8,1), (1,8)); //~ ERROR whose stride is 2, not 1
}
