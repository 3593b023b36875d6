// C = A × Bᵀ on Hopper. Blocks persist: one role loads tiles by TMA, one multiplies them by wgmma, one stores.
// It is written for Hopper's wgmma and shared memory, so no 99 KB card runs it; matmul.tl runs there.
// test: -D BM=64 -D BN=64 -D CM=1 -D CN=2 -D STAGES=6
// test: -D BM=256 -D BN=128 -D CM=1 -D T=f16
// test: -D BN=192 -D CM=2 -D CN=2 -D STAGES=1
// test: -D T=s8
// test: -D BN=208 -D STRIP=208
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
const WARPS = if BM == 192 { 12 } else { min(BM, 128) / 16 };
const HELPERS = if WARPS == 4 { 4 } else { 2 };  // warps that load, and as many that store
const REGS = if WARPS > 8 { (32, 160) } else { (72, 216) };  // of those, and of the warps that multiply
const STRIP = min(BN & -BN, 1024 / bits(OUT));
const SLOTS = if STAGES * (BM + BN) * BK * bits(T) + 2 * BM * STRIP * bits(OUT) > 226 * 8192 { 1 } else { 2 };
const STREAM_B = 0 tune(0, 1);  // for few rows, where each tile of B is read once
// If there are registers to spare, a result waits in them, and is stored under the next tile's products.
const OVERLAP = BM * BN * (32 + bits(OUT)) <= 128 * 256 * 48;

fn place(t, rows, columns) = within_cluster(tile_at(t, rows, columns, GROUP), (CM,CN));

kernel gemm(A: T[M,K], B: T[N,K], out C: OUT[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN*CN), CM * CN), CN) cluster(CM, CN)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN*CN));
    let steps = ceil_div(K,BK);
    pipe ab[STAGES] { a: T[BM,BK]; b: T[BN,BK]; }
    pipe strips[SLOTS] { strip: OUT[BM,STRIP]; }

    role load warps(HELPERS) regs(REGS[0]) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            put_operands(ab, A, if STREAM_B { streamed(B) } else { B }, place(t, rows, columns), 0, steps);
        }
    }
    role store warps(HELPERS) regs(REGS[0]) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            drain_strips(strips, tile(C, (BM,BN), place(t, rows, columns)), BN / STRIP);
        }
    }
    role math warps(WARPS) regs(REGS[1]) {
        reg result: OUT[BM,BN];
        for t in cluster.x..rows * columns step(grid.x / CM) {
            reg acc: SUM[BM,BN] = 0;
            if OVERLAP {
                take_products_and_put(ab, acc, steps, t > cluster.x, strips, result, BN / STRIP);
                result = OUT(acc);
            } else {
                take_products(ab, acc, steps);
                put_strips(strips, OUT(acc), BN / STRIP);
            }
        }
        if OVERLAP { put_strips(strips, result, BN / STRIP); }
    }
}

check gemm(M=600, N=760, K=336) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=1, N=1, K=1) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=67, N=301, K=333) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
