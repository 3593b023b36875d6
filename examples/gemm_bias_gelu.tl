// C = gelu(A × Bᵀ + bias), with the tanh form of GELU. Each tile's sums are rounded to bf16 and handed to another
// role, which applies GELU and stores them under the next tile's products. On an H100 that role makes it 1.2 times as
// fast as matmul_bias.tl where K is 1,024, and 1.05 times where K is 4,096.
// It is written for Hopper's wgmma and shared memory, so no 99 KB card runs it; matmul_bias.tl runs there.
import "tiles.tl";

const BM = 128;
const BN = 256 tune(128, 256);
const BK = 64;
const STAGES = 4;
const CM = 2;

// (1 + tanh(u)) / 2 is sigmoid(2u).
fn gelu(x) = x * sigmoid(x * fma(x * x, 0.0713548163, 1.5957691216));
fn place(t, rows, columns) = within_cluster(tile_at(t, rows, columns, 8), (CM,1));

kernel gemm_bias_gelu(A: bf16[M,K], B: bf16[N,K], bias: bf16[N], out C: bf16[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN), CM)) cluster(CM)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN));
    let steps = ceil_div(K,BK);
    pipe ab[STAGES] { a: bf16[BM,BK]; b: bf16[BN,BK]; }
    pipe strips[2] { strip: bf16[BM,64]; }

    role load warps(4) regs(40) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            put_operands(ab, A, B, place(t, rows, columns), 0, steps);
        }
    }
    role finish warps(4) regs(40) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            let target = tile(C, (BM,BN), place(t, rows, columns));
            for j in 0..BN / 64 {
                take strips {
                    for i in 0..BM / 32 {
                        copy(bf16(gelu(f32(tile(strip, (32,64), (i,0))))), tile(target, (32,64), (i,j)));
                    }
                }
            }
        }
    }
    role math warps(8) regs(216) {
        reg sums: bf16[BM,BN];
        for t in cluster.x..rows * columns step(grid.x / CM) {
            reg acc: f32[BM,BN] = 0;
            take_products_and_put(ab, acc, steps, t > cluster.x, strips, sums, BN / 64);
            sums = bf16(acc + reshape(tile(bias, BN, place(t, rows, columns)[1]), (1,BN)));
        }
        put_strips(strips, sums, BN / 64);
    }
}

check gemm_bias_gelu(M=520, N=512, K=328) { C[m,n] = gelu(f32(bf16(sum(k, A[m,k] * B[n,k]) + bias[n]))); }
check gemm_bias_gelu(M=67, N=31, K=5) { C[m,n] = gelu(f32(bf16(sum(k, A[m,k] * B[n,k]) + bias[n]))); }
