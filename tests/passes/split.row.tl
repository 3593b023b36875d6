// Each block holds 40 of the 100 elements. What lies past the end is kept out of the sum, which only one block stores.
// test: --arch sm_90
kernel k(X: f32[100], out Y: f32[100], out total: f32[1]) grid(1) threads(32) schedule(split=3) {
    let e = exp(X);
    let sum = reduce_sum(e);
    Y = e / sum;
    total[0] = sum;
}
