// C = gelu(A × Bᵀ + bias), with the tanh form of GELU. Each tile's sums wait in registers, rounded to bf16, and go
// through GELU and out under the next tile's products.
import "tiles.tl";

const BM = 128;
const BN = 256 tune(128, 256);
const BK = 64;
const STAGES = 4;
const CM = 2;

// (1 + tanh(u)) / 2 is sigmoid(2u).
fn gelu(x) = x * sigmoid(x * fma(x * x, 0.0713548163, 1.5957691216));
fn place(C, t, rows, columns) = tile(C, (BM,BN), within_cluster(tile_at(t, rows, columns, 8), (CM,1)));

kernel gemm_bias_gelu(A: bf16[M,K], B: bf16[N,K], bias: bf16[N], out C: bf16[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN), CM)) cluster(CM)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN));
    let steps = max(ceil_div(K,BK), BN / 64);
    pipe ab[STAGES] { a: bf16[BM,BK]; b: bf16[BN,BK]; }

    role load warps(4) regs(40) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            put_operands(ab, A, B, within_cluster(tile_at(t, rows, columns, 8), (CM,1)), 0, steps);
        }
    }
    role math warps(8) regs(232) {
        shared slots: bf16[2,BM,64];
        reg sums: bf16[BM,BN];
        reg last: s64 = -1;
        for t in cluster.x..rows * columns step(grid.x / CM) {
            reg acc: f32[BM,BN] = 0;
            for j in 0..BN / 64 unroll {
                take ab { mma(acc, a, b); }
                if last >= 0 { store_strip(bf16(gelu(f32(sums))), slots, place(C, last, rows, columns), j); }
            }
            let offsets = load(reshape(tile(bias, BN, tile_at(t, rows, columns, 8)[1]), (1,BN)));
            take_products(ab, acc, steps - BN / 64);
            sums = bf16(acc + offsets);
            last = t;
        }
        store_in_strips(bf16(gelu(f32(sums))), slots, place(C, last, rows, columns));
    }
}

check gemm_bias_gelu(M=520, N=512, K=328) { C[m,n] = gelu(f32(bf16(sum(k, A[m,k] * B[n,k]) + bias[n]))); }
check gemm_bias_gelu(M=67, N=31, K=5) { C[m,n] = gelu(f32(bf16(sum(k, A[m,k] * B[n,k]) + bias[n]))); }
