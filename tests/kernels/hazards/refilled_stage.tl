// No stage is refilled while the wgmma of either warpgroup may still read it.
// test: -D STAGES=2
// test: -D STAGES=3
const STAGES = 1;
const MMA = tiled_mma(wgmma.m64n32k16.f32.f16.f16, (2,1,1));

fn fetch(A, B, k, a, b) {
    copy(tile(A, (128,64), (0,k)), a);
    copy(tile(B, (32,64), (0,k)), b);
}

kernel staged(A: f16[128,K], B: f16[32,K], out C: f32[128,32]) grid(1) threads(256) {
    reg acc: f32[128,32] = 0;
    for k in 0..ceil_div(K,64) stages(STAGES) {
        shared a: f16[128,64];
        shared b: f16[32,64];
        fetch(A, B, k, a, b);
        mma(acc, a, b) with MMA;
    }
    copy(acc, C) with vector.b64;
}

kernel piped(A: f16[128,K], B: f16[32,K], out C: f32[128,32]) grid(1) {
    pipe ab[STAGES] { a: f16[128,64]; b: f16[32,64]; }
    role math warps(8) {
        reg acc: f32[128,32] = 0;
        for k in 0..ceil_div(K,64) { take ab { mma(acc, a, b) with MMA; } }
        copy(acc, C) with vector.b64;
    }
    role load warps(1) { for k in 0..ceil_div(K,64) { put ab { fetch(A, B, k, a, b); } } }
}

// A ring made by hand.
kernel indexed(A: f16[128,K], B: f16[32,K], out C: f32[128,32]) grid(1) threads(256) {
    shared a: f16[STAGES,128,64];
    shared b: f16[STAGES,32,64];
    reg acc: f32[128,32] = 0;
    for k in 0..ceil_div(K,64) {
        fetch(A, B, k, a[k % STAGES,_,_], b[k % STAGES,_,_]);
        mma(acc, a[k % STAGES,_,_], b[k % STAGES,_,_]) with MMA;
    }
    copy(acc, C) with vector.b64;
}

check staged(K=256) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check piped(K=256) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check indexed(K=256) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
