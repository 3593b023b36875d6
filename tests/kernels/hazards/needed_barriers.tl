// Threads that read what others wrote, or overwrite what others read, are ordered, however few take part.
// test: -D SLOTS=24 -D THREADS=32
// test: -D SLOTS=200 -D THREADS=96
const SLOTS = 48;
const THREADS = 64;

fn reversed(v) = v[SLOTS - 1 - arange(SLOTS)];

kernel once(X: s32[SLOTS], out Y: s32[SLOTS]) grid(1) threads(THREADS) {
    shared s: s32[SLOTS];
    s = X + 1;
    Y = reversed(s);
}

// Across a loop's back edge, and past a branch or a loop that may not run.
kernel repeated(X: s32[SLOTS], out Y: s32[SLOTS], iterations: s32) grid(1) threads(THREADS) {
    shared s: s32[SLOTS];
    s = X + 0;
    for i in 0..iterations {
        if i % 3 != 1 { s = reversed(s) + 1; }
    }
    Y = reversed(s);
}

kernel in_global(inout X: s32[SLOTS], out Y: s32[SLOTS], out last: s32[1]) grid(1) threads(THREADS) {
    X = reversed(X) * 2;
    Y = reversed(X);
    last[0] = Y[SLOTS - 1];
}

// The second tile may take the place of the first.
kernel reused(X: s32[SLOTS], out Y: s32[SLOTS], iterations: s32) grid(1) threads(THREADS) {
    reg r: s32[SLOTS] = X;
    for i in 0..iterations { shared first: s32[SLOTS] = r; r = reversed(first); }
    for i in 0..iterations { shared second: s32[SLOTS] = r + 1; r = reversed(second); }
    Y = r;
}

check once() { Y[i] = X[SLOTS - 1 - i] + 1; }
check repeated(iterations=0) { Y[i] = X[SLOTS - 1 - i]; }
check repeated(iterations=4) { Y[i] = X[i] + 3; }
check in_global() {
    let old[i] = X[i];
    X[i] = 2 * X[SLOTS - 1 - i];
    Y[i] = 2 * old[i];
    last[z] = 2 * old[SLOTS - 1];
}
check reused(iterations=3) { Y[i] = X[i] + 3; }
