// Inclusive scans along each mode, at widths that are below, across and beyond a warp.
// test: -D P=1 -D Q=1 -D R=1 -D THREADS=32
// test: -D P=1 -D Q=2 -D R=520 -D THREADS=128
// test: -D P=70 -D Q=2 -D R=3 -D THREADS=96
// test: -D P=4 -D Q=8 -D R=32
const P = 3;
const Q = 5;
const R = 37;
const THREADS = 64;

kernel modes(X: s32[P,Q,R], out A: s32[P,Q,R], out B: s32[P,Q,R], out C: s32[P,Q,R]) grid(1) threads(THREADS) {
    A = scan_max(X, 0);
    B = scan_min(X, 1);
    C = scan_sum(X, 2);
}

kernel operators(X: u8[R], out parity: u8[R], out any: bool[R], out all: bool[R], out sign: f64[R]) grid(1) threads(THREADS) {
    parity = scan_xor(X & 1, 0);
    any = scan_or(X > 240, 0);
    all = scan_and(X > 15, 0);
    sign = scan_prod(where(X > 200, f64(-1), 1), 0);
}

// A running total over rows of any length.
kernel carried(X: f32[Q,N], out Y: f32[Q,N]) grid(1) threads(THREADS) {
    reg before: f32[Q,1] = 0;
    for j in 0..ceil_div(N,R) {
        let x = load(tile(X, (Q,R), (0,j)));
        tile(Y, (Q,R), (0,j)) = before + scan_sum(x, 1);
        before += reduce_sum(x, 1);
    }
}

check modes() {
    A[p,q,r] = max(t in 0..p + 1, X[t,q,r]);
    B[p,q,r] = min(t in 0..q + 1, X[p,t,r]);
    C[p,q,r] = sum(t in 0..r + 1, X[p,q,t]);
}
check operators() {
    parity[r] = sum(t in 0..r + 1, X[t]) % 2;
    any[r] = max(t in 0..r + 1, X[t]) > 240;
    all[r] = min(t in 0..r + 1, X[t]) > 15;
    sign[r] = 1 - sum(t in 0..r + 1, where(X[t] > 200, 1, 0)) % 2 * 2;
}
check carried(N=2 * R + 3) { Y[q,n] = sum(t in 0..n + 1, X[q,t]); }
