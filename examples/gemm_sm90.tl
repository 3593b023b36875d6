// C = A × Bᵀ on Hopper. Blocks persist: one role loads tiles by TMA while the other multiplies them by wgmma.
// test: -D BM=64 -D BN=64 -D CM=1 -D CN=2 -D STAGES=6
// test: -D BM=256 -D BN=128 -D CM=1 -D T=f16
// test: -D BN=192 -D CM=2 -D CN=2 -D STAGES=1
// test: -D T=s8
import "tiles.tl";

const T = bf16;
const SUM = if T == s8 { s32 } else { f32 };
const OUT = if T == s8 { s32 } else { T };
const BM = 128 tune(64, 128, 256);
const BN = 256 tune(64, 128, 192, 256);
const BK = 1024 / bits(T);
const STAGES = 4 tune(4, 6);
const CM = 2 tune(1, 2);  // blocks of a cluster along M, which share each tile of B
const CN = 1;             // and along N, which share A
const GROUP = 8;
const WARPS = min(BM, 128) / 16;
const STRIP = if BN * bits(OUT) % 1024 == 0 { 1024 / bits(OUT) } else { 256 / bits(OUT) };
const SLOTS = if BM > 128 { 1 } else { 2 };

kernel gemm(A: T[M,K], B: T[N,K], out C: OUT[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN*CN), CM * CN), CN) cluster(CM, CN)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN*CN));
    pipe ab[STAGES] { a: T[BM,BK]; b: T[BN,BK]; }

    role load warps(4) regs(40) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            let (m, n) = within_cluster(tile_at(t, rows, columns, GROUP), (CM,CN));
            for k in 0..ceil_div(K,BK) {
                put ab {
                    copy(tile(A, (BM,BK), (m,k)), a);
                    copy(tile(B, (BN,BK), (n,k)), b);
                }
            }
        }
    }
    role math warps(WARPS) regs(232) {
        shared slots: OUT[SLOTS,BM,STRIP];
        for t in cluster.x..rows * columns step(grid.x / CM) {
            let (m, n) = within_cluster(tile_at(t, rows, columns, GROUP), (CM,CN));
            reg acc: SUM[BM,BN] = 0;
            for k in 0..ceil_div(K,BK) {
                take ab { mma(acc, a, b); }
            }
            store_in_strips(OUT(acc), slots, tile(C, (BM,BN), (m,n)));
        }
    }
}

check gemm(M=600, N=520, K=336) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=1, N=1, K=1) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=67, N=301, K=333) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
