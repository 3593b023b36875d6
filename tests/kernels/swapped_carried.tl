// A swapped product whose accumulator the loop also scales, so that it is turned round at each product.
// test: -D schedule.swap=true --arch sm_90a
// test: -D schedule.swap=true --arch sm_80
kernel halving(A: f16[S,16,32], B: f16[S,64,32], out C: f32[16,64]) grid(1) {
    reg acc: f32[16,64] = 0;
    for s in 0..S stages(2) {
        acc *= 0.5;
        mma(acc, A[s,_,_], B[s,_,_]);
    }
    C = acc;
}
check halving(S=4) { C[m,n] = sum(s, exp2(s + 1.0 - S) * sum(k, A[s,m,k] * B[s,n,k])); }
