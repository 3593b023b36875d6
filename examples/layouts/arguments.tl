// What do the arguments of a tiled mma and a tiled copy do? `tlc show` this file: each constant changes one argument of
// the one before. They change who holds what, and never the result.
// test: -D STEP=0
// test: -D STEP=1
// test: -D STEP=2
// test: -D STEP=3
const ONE_ATOM     = tiled_mma(mma.m16n8k8.f32.f16.f16.f32);
const MORE_WARPS   = tiled_mma(ONE_ATOM.atom, (2,2));
const WARPS_BY_ROW = tiled_mma(ONE_ATOM.atom, (2,2):(2,1));
const LARGER_TILE  = tiled_mma(ONE_ATOM.atom, (2,2):(2,1), [_, 32]);
const PERMUTED     = tiled_mma(ONE_ATOM.atom, (2,2):(2,1), [_, (2,4,2,2):(1,4,16,2)]);

const ONE_EACH       = tiled_copy(auto, (8,4), (1,1));
const THREADS_BY_ROW = tiled_copy(auto, (8,4):(4,1), (1,1));
const BLOCKS         = tiled_copy(auto, (8,4):(4,1), (2,2));
const VALUES_BY_ROW  = tiled_copy(auto, (8,4):(4,1), (2,2):(2,1));

// The pair that the kernel uses, from 0 to 4.
const STEP = 4;

kernel product(A: f16[32,16], B: f16[32,16], out C: f32[32,32]) threads(if STEP == 0 { 32 } else { 128 }) {
    const MMA = (ONE_ATOM, MORE_WARPS, WARPS_BY_ROW, LARGER_TILE, PERMUTED)[STEP];
    const COPY = (ONE_EACH, THREADS_BY_ROW, BLOCKS, VALUES_BY_ROW)[STEP % 4];
    shared a: f16[32,16];
    copy(A, a) with COPY;
    reg acc: f32[32,32] = 0;
    mma(acc, a, B) with MMA;
    copy(acc, C);
}

check product() { C[m,n] = sum(k, A[m,k] * B[n,k]); }
