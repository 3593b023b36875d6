// A fence lies between what threads write and the wgmma or TMA that reads it. tests/mutation removes these fences.
const ATOM = wgmma.m64n64k16.f32.f16.f16;

kernel product(X: f16[64,64], out C: f32[64,64], iterations: s32) grid(1) threads(128) {
    shared x: f16[64,64];
    reg acc: f32[64,64] = 0;
    for i in 0..iterations {
        x = -X;
        mma(acc, x, x) with ATOM;
    }
    copy(acc, C);
}

kernel store(X: f16[M,64], out Y: f16[M,64]) grid(1) threads(128) {
    shared x: f16[64,64];
    for i in 0..ceil_div(M,64) {
        x = -tile(X, (64,64), (i,0));
        copy(x, tile(Y, (64,64), (i,0))) with tma;
    }
}

kernel across_roles(X: f16[M,64], out C: f32[64,64]) grid(1) {
    pipe tiles[2] { x: f16[64,64]; }
    role math warps(4) {
        reg acc: f32[64,64] = 0;
        for i in 0..M / 64 { take tiles { mma(acc, x, x) with ATOM; } }
        copy(acc, C);
    }
    role write warps(2) { for i in 0..M / 64 { put tiles { x = -tile(X, (64,64), (i,0)); } } }
}

// An arrival does not wait for the warp's reads, so the TMA load that it lets go could overtake them.
kernel refilled(X: f32[M,64], out Y: f32[64,64]) grid(1) {
    pipe tiles[2] { x: f32[64,64]; }
    role math warps(4) {
        reg total: f32[64,64] = 0;
        for i in 0..M / 64 { take tiles { total += x; } }
        copy(total, Y);
    }
    role load warps(1) { for i in 0..M / 64 { put tiles { copy(tile(X, (64,64), (i,0)), x) with tma; } } }
}

kernel one_warp(X: f32[M,64], out Y: f32[8,64]) grid(1) threads(32) {
    shared x: f32[8,64];
    reg total: f32[8,64] = 0;
    for i in 0..M / 8 {
        copy(tile(X, (8,64), (i,0)), x) with tma;
        total += x;
    }
    copy(total, Y);
}

check refilled(M=256) { Y[i,j] = sum(t in 0..4, X[64 * t + i,j]); }
check one_warp(M=24) { Y[i,j] = sum(t in 0..3, X[8 * t + i,j]); }
check product(iterations=2) { C[m,n] = 2 * sum(k, X[m,k] * X[n,k]); }
check store(M=150) { Y[i,j] = -X[i,j]; }
check across_roles(M=192) { C[m,n] = sum(i in 0..3, sum(k, X[64 * i + m,k] * X[64 * i + n,k])); }
