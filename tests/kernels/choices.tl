// A run-time choice gives a tuple, with or without statements on its sides.
fn ordered(X, a, b) {
    if X[a] <= X[b] { return (X[a], (X[b], 0)); }
    return (X[b], (X[a], 1));
}

kernel choices(X: s32[40], out Y: s32[4,40], out Z: s32[3], n: s32) grid(1) threads(32) {
    let x = load(X);
    let (a, b) = if n > 5 { (x, x + 1) } else { (x * 2, 7) };
    let (c, d) = if n > 5 { (X - reduce_sum(x), x) } else { (a, X[39 - arange(40)]) };
    Y[0,_] = a;
    Y[1,_] = b;
    Y[2,_] = c;
    Y[3,_] = d;
    let (least, rest) = ordered(X, n, n + 1);
    Z[0] = least;
    Z[1] = rest[0];
    Z[2] = s32(rest[1]);
}

check choices(n=6) {
    X[i] = 3 * i + 1;
    Y[r,i] = where(r == 1, X[i] + 1, where(r == 2, X[i] - sum(j, X[j]), X[i]));
    Z[r] = where(r == 2, 0, X[n + r]);
}
check choices(n=2) {
    X[i] = 5 - 3 * i;
    Y[r,i] = where(r == 1, 7, where(r == 3, X[39 - i], 2 * X[i]));
    Z[r] = where(r == 2, 1, X[n + 1 - r]);
}
