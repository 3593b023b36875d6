// Every use of a wgmma's registers waits for it: a read, a write, a branch, a later iteration and another product.
const ATOM = wgmma.m64n16k16.f32.f16.f16;

kernel uses(A: f16[64,16], B: f16[16,16], out first: f32[64,16], out looped: f32[64,16], out chained: f32[64,16],
            out cleared: f32[64,16], iterations: s32) grid(1) threads(128)
{
    shared a: f16[64,16] = A;
    shared b: f16[16,16] = B;
    reg acc: f32[64,16] = 0;
    mma(acc, a, b) with ATOM;
    first = acc;
    for i in 0..iterations {
        if i % 2 == 1 { acc = -acc; }
        mma(acc, a, b) with ATOM;
    }
    looped = acc;

    reg other: f32[64,16] = 0;
    reg factor: f16[64,16] = A;
    for i in 0..2 {
        mma(other, factor, b) with ATOM;
        factor = f16(other);
    }
    chained = other;
    mma(acc, a, b) with ATOM;
    acc = 1;
    mma(acc, a, b) with ATOM;
    cleared = acc;
}

check uses(iterations=5) {
    A[i,j] = round(A[i,j]);
    B[i,j] = round(B[i,j]);
    let P[m,n] = sum(k, A[m,k] * B[n,k]);
    first[m,n] = P[m,n];
    looped[m,n] = 2 * P[m,n];
    chained[m,n] = P[m,n] + sum(k, P[m,k] * B[n,k]);
    cleared[m,n] = P[m,n] + 1;
}
check uses(iterations=0) {
    first[m,n] = sum(k, A[m,k] * B[n,k]);
    looped[m,n] = first[m,n];
    chained[m,n] = undefined;
    cleared[m,n] = first[m,n] + 1;
}
