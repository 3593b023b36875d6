// Each group of A's rows is multiplied by its own matrix of B. `ends` gives the row at which each group ends.
import "tiles.tl";

const BM = 128;
const BN = 256 tune(128, 256);
const BK = 64;
const STAGES = 4;

// The rows of group g, and its first tile that is this block's. `dealt` counts the tiles of the groups so far.
fn next_group(ends, g, columns, dealt) {
    let (first, end) = (max(ends[g - 1], 0), ends[g]);
    let rows = max(ceil_div(s64(end) - first, BM), 0);
    let own = (block.x - dealt) % grid.x;
    dealt += rows * columns;
    return (first, end, rows, own);
}

kernel grouped_gemm(A: bf16[M,K], B: bf16[G,N,K], ends: s32[G], out C: bf16[M,N]) grid(sm_count) {
    let columns = ceil_div(N,BN);
    let steps = max(ceil_div(K,BK), BN / 64);
    pipe ab[STAGES] { a: bf16[BM,BK]; b: bf16[BN,BK]; }

    role load warps(4) regs(40) {
        reg dealt: s64 = 0;
        for g in 0..G {
            let (first, _, rows, own) = next_group(ends, g, columns, dealt);
            for t in own..rows * columns step(grid.x) {
                // The next group's rows come along, and give results that are not stored.
                put_operands(ab, A[first..M,_], B[g,_,_], (t % rows, t / rows), 0, steps);
            }
        }
    }
    role math warps(8) regs(232) {
        shared slots: bf16[2,BM,64];
        reg dealt: s64 = 0;
        // A result waits in registers, and is stored under the next tile's products.
        reg result: bf16[BM,BN];
        reg top: s32 = 0;
        reg bottom: s32 = 0;
        reg column: s32 = 0;
        for g in 0..G {
            let (first, end, rows, own) = next_group(ends, g, columns, dealt);
            for t in own..rows * columns step(grid.x) {
                reg acc: f32[BM,BN] = 0;
                take_products_and_store(ab, acc, steps, top < bottom, result, slots, tile(C[top..bottom,_], (BM,BN), (0,column)));
                result = bf16(acc);
                top = s32(first + t % rows * BM);
                bottom = end;
                column = s32(t / rows);
            }
        }
        if top < bottom { store_in_strips(result, slots, tile(C[top..bottom,_], (BM,BN), (0,column))); }
    }
}

check grouped_gemm(G=5, M=400, N=264, K=72) {
    ends[g] = min(g * g * g * 11, M);
    C[m,n] = sum(k, A[m,k] * B[sum(g, where(ends[g] <= m, 1, 0)), n, k]);
}
check grouped_gemm(G=3, M=21, N=31, K=5) {
    ends[g] = 7 * (g + 1);
    C[m,n] = sum(k, A[m,k] * B[m / 7, n, k]);
}
