// Loops that count down, and loops, tiles and slices whose bounds lie near the ends of s64.
const MOST = 9223372036854775807;
const LEAST = -MOST - 1;

// The number of iterations, the first index and the last.
kernel visits(out Y: s64[3], lo: s64, hi: s64, by: s64) grid(1) threads(32) {
    Y = 0;
    for i in lo..hi step(by) {
        if Y[0] == 0 { Y[1] = i; }
        Y[0] += 1;
        Y[2] = i;
    }
}
fn three(i, a, b, c) = where(i == 0, a, where(i == 1, b, c));
check visits(lo=9, hi=-1, by=-3) { Y[i] = three(i, 4, 9, 0); }
check visits(lo=1, hi=9, by=-1) { Y[i] = 0; }
check visits(lo=9, hi=1, by=2) { Y[i] = 0; }
check visits(lo=4, hi=4, by=0) { Y[i] = 0; }
check visits(lo=MOST - 10, hi=MOST, by=4) { Y[i] = three(i, 3, lo, MOST - 2); }
check visits(lo=LEAST + 10, hi=LEAST, by=-4) { Y[i] = three(i, 3, lo, LEAST + 2); }
check visits(lo=LEAST, hi=MOST, by=MOST) { Y[i] = three(i, 3, lo, MOST - 1); }
check visits(lo=MOST, hi=LEAST, by=LEAST) { Y[i] = three(i, 2, lo, -1); }

fn digits() {
    reg all: s64 = 0;
    for i in 5..0 step(-2) unroll { all = all * 10 + i; }
    for i in 6..1 step(-2) { all = all * 10 + i; }
    for i in LEAST..MOST step(MOST) unroll { all *= 10; }
    for i in MOST - 5..MOST step(4) { all += 1; }
    return all;
}
kernel constant(out Y: s64[1]) grid(1) threads(32) { Y[0] = digits(); }
check constant() { Y[i] = 531642002; }

kernel staged(X: s32[N], out Y: s32[256], by: s32) grid(1) threads(32) {
    reg all: s32[256] = 0;
    for k in N / 256 - 1..-1 step(by) stages(3) {
        shared x: s32[256] = tile(X, 256, k);
        all = all * 2 + x;
    }
    Y = all;
}
check staged(N=1280, by=-1) { Y[i] = sum(k in 0..5, X[256 * k + i] << k); }
check staged(N=1280, by=-3) { Y[i] = 2 * X[1024 + i] + X[256 + i]; }

kernel loaded_step(S: s32[1], out Y: s32[1]) grid(1) threads(32) {
    Y[0] = 0;
    for i in 0..6 step(S[0]) { Y[0] += 1; }
}
check loaded_step() { S[i] = 0;  Y[i] = 0; }
check loaded_step() { S[i] = 4;  Y[i] = 2; }

kernel far_tile(inout X: s32[N], inout Y: s32[N], n: s64, width: s64) grid(1) threads(32) {
    copy(0, tile(X, 64, n));
    copy(0, tile(tile(Y, width, n), 64, 0));
}
check far_tile(N=100, n=1 << 58, width=64) { X[i] = X[i];  Y[i] = Y[i]; }
check far_tile(N=100, n=LEAST, width=64) { X[i] = X[i];  Y[i] = Y[i]; }
check far_tile(N=100, n=4, width=1 << 62) { X[i] = X[i];  Y[i] = Y[i]; }
check far_tile(N=100, n=1, width=64) { X[i] = where(i < 64, X[i], 0);  Y[i] = where(i < 64, Y[i], 0); }

kernel far_slice(X: s32[64], out Y: s32[32], lo: s64, hi: s64) grid(1) threads(32) { Y = tile(X[lo..hi], 32, 0); }
check far_slice(lo=5, hi=LEAST) { Y[i] = 0; }
check far_slice(lo=-5, hi=MOST) { Y[i] = if i < 5 { 0 } else { X[i - 5] }; }

kernel far_stride(X: s32[64], out Y: s32[32], s: s64) grid(1) threads(32) { Y = compose(X, 32:s); }
check far_stride(s=1 << 62) { Y[i] = where(i == 0, X[0], 0); }
check far_stride(s=MOST) { Y[i] = where(i == 0, X[0], 0); }
check far_stride(s=2) { Y[i] = X[2 * i]; }
