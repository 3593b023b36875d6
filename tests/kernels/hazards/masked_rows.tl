// Rows outside a view are NaN, and must not reach the result, even multiplied by zero.
// test: --arch sm_90a
// test: --arch sm_75
const BN = 32;

kernel attend(Q: f16[64,32], K: f16[128,32], V: f16[128,32], out O: f32[64,32], first: s32, end: s32) grid(1) threads(128) {
    let (keys, values) = (K[first..end,_], V[first..end,_]);
    shared q: f16[64,32];
    copy(Q, q);
    reg o: f32[64,32] = 0;
    reg total: f32[64,1] = 0;
    for j in 0..ceil_div(end - first, BN) stages(2) {
        shared k: f16[BN,32];
        shared v: f16[BN,32];
        copy(tile(keys, (BN,32), (j,0)), k);
        copy(tile(values, (BN,32), (j,0)), v);
        reg s: f32[64,BN] = 0;
        mma(s, q, k);
        let p = where(j * BN + coord(s,1) < end - first, exp(s / 8), 0);
        total += reduce_sum(p, 1);
        mma(o, f16(p), transpose(v));
    }
    copy(o / total, O);
}

// The edge falls inside what one wide access would read, on either side.
kernel columns(X: f16[8,128], out S: f32[8,1], first: s32, end: s32) grid(1) threads(64) {
    reg total: f32[8,1] = 0;
    for j in 0..2 stages(2) {
        shared x: f16[8,64];
        copy(tile(X[_,first..end], (8,64), (0,j)), x);
        total += reduce_sum(f32(x), 1);
    }
    copy(total, S);
}

check attend(first=0, end=48) {
    K[j,d] = where(j < 48, K[j,d], nan);
    V[j,d] = where(j < 48, V[j,d], nan);
    let P[i,j] = exp(sum(d, Q[i,d] * K[j,d]) / 8);
    O[i,d] = sum(j in 0..48, P[i,j] * V[j,d]) / sum(j in 0..48, P[i,j]);
}
check attend(first=37, end=38) {
    K[j,d] = where(j == 37, K[j,d], nan);
    V[j,d] = where(j == 37, V[j,d], nan);
    O[i,d] = V[37,d];
    tolerance(relative=0.001);
}
check columns(first=8, end=75) {
    X[i,j] = where(j >= first && j < end, X[i,j], nan);
    S[i,z] = sum(j in first..end, X[i,j]);
}
check columns(first=3, end=80) {
    X[i,j] = where(j >= first && j < end, X[i,j], nan);
    S[i,z] = sum(j in first..end, X[i,j]);
}
