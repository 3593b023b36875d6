// A role waits for one pipe while its product holds the only stage of another, which the putter needs first. Its
// warpgroups vote on letting go: at the role's barrier, at their own, or together where no barrier is left for each.
// test: --arch sm_90a
// test: --arch sm_90a -D WARPS=8
// test: --arch sm_90a -D WARPS=8 -D IDLE=11
const WARPS = 4;
const IDLE = 0;
const BM = 16 * WARPS;

kernel held(A: f16[BM,K], B: f16[16,K], out C: f32[BM,16]) grid(1) {
    pipe ab[1] { a: f16[BM,32]; b: f16[16,32]; }
    pipe go[1] {}
    role math warps(WARPS) {
        reg acc: f32[BM,16] = 0;
        for k in 0..K / 32 {
            take ab { mma(acc, a, b); }
            if k < K / 32 - 1 { take go {} }
        }
        C = acc;
    }
    role load warps(1) {
        for k in 0..K / 32 {
            put ab { copy(tile(A, (BM,32), (0,k)), a); copy(tile(B, (16,32), (0,k)), b); }
            if k > 0 { put go {} }
        }
    }
    for i in 0..IDLE unroll { role idle warps(1) {} }
}

check held(K=256) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
