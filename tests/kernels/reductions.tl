// Reductions along each mode, and of a whole tile, at widths that are below, across and beyond a warp.
// test: -D P=1 -D Q=1 -D R=1 -D THREADS=32
// test: -D P=2 -D Q=3 -D R=1000 -D THREADS=256
// test: -D P=70 -D Q=2 -D R=3 -D THREADS=96
// test: -D P=4 -D Q=8 -D R=64 --arch sm_75
const P = 3;
const Q = 5;
const R = 37;
const THREADS = 64;

kernel modes(X: s32[P,Q,R], out A: s32[1,Q,R], out B: s32[P,1,R], out C: s32[P,Q,1], out all: s32[1]) grid(1) threads(THREADS) {
    A = reduce_sum(X, 0);
    B = reduce_min(X, 1);
    C = reduce_max(X, 2);
    all[0] = reduce_sum(X);
}

kernel operators(X: u8[Q,R], out Y: s64[6,Q,1]) grid(1) threads(THREADS) {
    let power = s64(1) << s64(X % 8);
    Y[0,_,_] = reduce_or(power, 1);
    Y[1,_,_] = reduce_and(~power, 1);
    Y[2,_,_] = reduce_xor(X & 1, 1);
    Y[3,_,_] = reduce_prod(where(X > 200, s64(-1), 1), 1);
    Y[4,_,_] = s64(reduce_or(X > 250, 1));
    Y[5,_,_] = reduce_sum(X, 1);
}

kernel types(H: f16[Q,R], D: f64[Q,R], out top: f16[Q,1], out centred: f64[Q,R]) grid(1) threads(THREADS) {
    top = reduce_max(-abs(H), 1);
    centred = D - reduce_sum(D, 1);
}

kernel rank_five(X: s32[2,P,2,Q,3], out Y: s32[2,1,2,1,3]) grid(1) threads(THREADS) { Y = reduce_sum(reduce_max(X, 3), 1); }

check modes() {
    A[z,q,r] = sum(p, X[p,q,r]);
    B[p,z,r] = min(q, X[p,q,r]);
    C[p,q,z] = max(r, X[p,q,r]);
    all[z] = sum(p, sum(q, sum(r, X[p,q,r])));
}
check operators() {
    let seen[q] = sum(b in 0..8, max(r, where(X[q,r] % 8 == b, 1 << b, 0)));
    Y[o,q,z] = where(o == 0, seen[q], where(o == 1, ~seen[q], where(o == 2, sum(r, X[q,r]) % 2,
               where(o == 3, 1 - sum(r, where(X[q,r] > 200, 1, 0)) % 2 * 2,
               where(o == 4, where(max(r, X[q,r]) > 250, 1, 0), sum(r, X[q,r]))))));
}
check types() {
    top[q,z] = max(r, -abs(H[q,r]));
    centred[q,r] = D[q,r] - sum(t, D[q,t]);
}
check rank_five() { Y[a,y,b,z,c] = sum(p, max(q, X[a,p,b,q,c])); }
