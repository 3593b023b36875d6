// A fence lies between what threads write and the wgmma or TMA that reads it. tests/mutation removes these fences.
const ATOM = wgmma.m64n64k16.f32.f16.f16;

kernel product(X: f16[64,64], out C: f32[64,64], turns: s32) grid(1) threads(128) {
    shared x: f16[64,64];
    reg acc: f32[64,64] = 0;
    for i in 0..turns {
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

check product(turns=2) { C[m,n] = 2 * sum(k, X[m,k] * X[n,k]); }
check store(M=150) { Y[i,j] = -X[i,j]; }
check across_roles(M=192) { C[m,n] = sum(i in 0..3, sum(k, X[64 * i + m,k] * X[64 * i + n,k])); }
