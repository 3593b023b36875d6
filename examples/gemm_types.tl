// C = A × Bᵀ in any type that a product takes. Nothing is pinned, so the atom follows from T: tensor cores for most
// types, scalar fma for f32, and a count of the bits that both have for b1.
// test: -D T=tf32 --arch sm_90a
// test: -D T=f32
// test: -D T=f64
// test: -D T=f64 --arch sm_90
// test: -D T=b1
// test: -D T=bf16
import "tiles.tl";

const T = s8;
const SUM = if T == f64 { f64 } else if T == s8 || T == b1 { s32 } else { f32 };
const BM = 128;
const BN = if T == f64 { 64 } else { 128 };
const BK = (if T == f32 { 512 } else { 1024 }) / bits(T);
const STAGES = 3;
const WARPS = if T == f32 || T == f64 { 8 } else { 4 };
const BLOCKS = 1;  // on each multiprocessor, at least

kernel gemm(A: T[M,K], B: T[N,K], out C: SUM[M,N])
    grid(ceil_div(M,BM) * ceil_div(N,BN)) threads(32 * WARPS) blocks_per_sm(BLOCKS)
{
    let (m, n) = tile_at(block.x, ceil_div(M,BM), ceil_div(N,BN), 8);
    reg acc: SUM[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) stages(STAGES) {
        shared a: T[BM,BK];
        shared b: T[BN,BK];
        copy(tile(A, (BM,BK), (m,k)), a);
        copy(tile(B, (BN,BK), (n,k)), b);
        mma(acc, a, b);
    }
    copy(acc, tile(C, (BM,BN), (m,n)));
}

check gemm(M=136, N=72, K=4 * BK) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=67, N=131, K=BK + 8) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
