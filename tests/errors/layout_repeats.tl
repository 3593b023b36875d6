kernel in_a_thread(A: f32[32]) threads(32) {
    let x @ (32,2):(1,0) = A; //~ ERROR the same element twice
}
kernel across_threads(A: f32[33]) threads(32) {
    let x @ (32,2):(1,1) = A; //~ ERROR must give each element to one thread
}
