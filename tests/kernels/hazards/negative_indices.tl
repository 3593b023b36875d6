// `/` and `%` floor, on negative values too, whether these are constants, tiles, scalars or loaded.
// test: -D DIVISOR=24
// test: -D DIVISOR=-32
// test: -D START=-68
const START = -64;
const DIVISOR = 32;

fn pick(X, i, by) = X[i / by + 8] * 1000 + X[i % by + 32];

kernel quotients(X: s32[64], I: s32[8], out Y: s32[5,8], start: s32, divisor: s32) grid(1) threads(32) {
    for i in 0..8 unroll { Y[0,i] = pick(X, START + i, DIVISOR); }
    for i in start..start + 8 { Y[1,i - start] = pick(X, i, DIVISOR); }
    Y[2,_] = pick(X, START + arange(8), DIVISOR);
    Y[3,_] = pick(X, start + arange(8), divisor);
    Y[4,_] = pick(X, load(I), DIVISOR);
}

// A tile that starts before its tensor is masked there.
kernel shifted(X: f16[N], out Y: f16[4,64], shift: s32) grid(4) threads(32) {
    Y[block.x,_] = tile(X, 64, block.x - 2) + X[arange(64) + shift + block.x * 8];
}

check quotients(start=START, divisor=DIVISOR) {
    I[i] = START + i;
    Y[r,i] = X[(START + i) / DIVISOR + 8] * 1000 + X[(START + i) % DIVISOR + 32];
}
check shifted(N=70, shift=-13) {
    let P[i] = if i >= 0 && i < N { X[i] } else { 0.0 };
    Y[b,i] = P[(b - 2) * 64 + i] + P[i + shift + b * 8];
}
