// Wide accesses are not used on a misaligned pointer, or on a view that starts so. A check tries misaligned addresses.
// test: --arch sm_90a
// test: -D T=s8 -D SKIP=7
// test: -D T=f32 -D SKIP=2
const T = f16;
const SKIP = 1;

kernel whole(X: T[1024], out Y: T[1024]) grid(1) threads(128) { copy(X, Y); }

kernel inner(X: T[1040], inout Y: T[1040], out Z: T[1024], start: s32) grid(1) threads(128) {
    copy(X[SKIP..SKIP + 1024], Y[8 - SKIP..8 - SKIP + 1024]);
    for i in 0..4 stages(2) {
        shared x: T[256];
        copy(tile(X[start..1040], 256, i), x);
        copy(x, tile(Z, 256, i));
    }
}

check whole() { Y[i] = X[i]; }
check inner(start=SKIP) {
    Y[i] = if i >= 8 - SKIP && i < 1032 - SKIP { X[i - 8 + 2 * SKIP] } else { Y[i] };
    Z[i] = X[i + start];
}
