// C = gelu(A × Bᵀ + bias), with the tanh form of GELU.
import "tiles.tl";

const BM = 128;
const BN = 256 tune(128, 256);
const BK = 64;
const STAGES = 4;
const CM = 2;

// (1 + tanh(u)) / 2 is sigmoid(2u).
fn gelu(x) = x * sigmoid(x * fma(x * x, 0.0713548163, 1.5957691216));

kernel gemm_bias_gelu(A: bf16[M,K], B: bf16[N,K], bias: bf16[N], out C: bf16[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN), CM)) cluster(CM)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN));
    pipe ab[STAGES] { a: bf16[BM,BK]; b: bf16[BN,BK]; }

    role load warps(4) regs(40) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            put_operands(ab, A, B, within_cluster(tile_at(t, rows, columns, 8), (CM,1)), 0, ceil_div(K,BK));
        }
    }
    role math warps(8) regs(232) {
        shared slots: bf16[2,BM,64];
        for t in cluster.x..rows * columns step(grid.x / CM) {
            let (m, n) = within_cluster(tile_at(t, rows, columns, 8), (CM,1));
            let offsets = load(reshape(tile(bias, BN, n), (1,BN)));
            reg acc: f32[BM,BN] = 0;
            take_products(ab, acc, ceil_div(K,BK));
            store_in_strips(bf16(gelu(acc + offsets)), slots, tile(C, (BM,BN), (m,n)));
        }
    }
}

check gemm_bias_gelu(M=300, N=264, K=72) { C[m,n] = gelu(sum(k, A[m,k] * B[n,k]) + bias[n]); }
check gemm_bias_gelu(M=67, N=31, K=5) { C[m,n] = gelu(sum(k, A[m,k] * B[n,k]) + bias[n]); }
