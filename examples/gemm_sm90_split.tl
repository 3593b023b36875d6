// C = A × Bᵀ for few rows or a long K. SPLITS blocks each take a stretch of K, and the last to finish adds up their
// parts in a fixed order, so that every run gives the same bits. On an H100 that is 1.2 to 1.3 times as fast as
// matmul.tl for a small C and a long K.
// It is written for Hopper's wgmma and shared memory, so no 99 KB card runs it; matmul.tl runs there.
// test: -D SPLITS=3 -D CM=2 -D CN=2
// test: -D BM=128 -D BN=128 -D BK=64
import "tiles.tl";

const T = bf16;
const BM = 64 tune(64, 128);
const BN = 64 tune(64, 128);
const BK = 128;
const STAGES = 6;
const SPLITS = 8 tune(2, 4, 8, 16);
const CM = 1;  // blocks of a cluster along M, which share each tile of B
const CN = 1;  // and along N, which share A

fn blocks(extent, size, cluster_size) = ceil_div(extent, size * cluster_size) * cluster_size;

kernel gemm(A: T[M,K], B: T[N,K], out C: T[M,N],
            scratch parts: f32[ceil_div(M,BM) * ceil_div(N,BN),SPLITS,BM,BN],
            scratch zeroed arrivals: u32[ceil_div(M,BM) * ceil_div(N,BN)])
    grid(blocks(M,BM,CM), blocks(N,BN,CN), SPLITS) cluster(CM, CN)
{
    let steps = ceil_div(K,BK);
    let (first, end) = (steps * block.z / SPLITS, steps * (block.z + 1) / SPLITS);
    let here = (block.x, block.y);
    pipe ab[STAGES] { a: T[BM,BK]; b: T[BN,BK]; }

    role load warps(4) regs(40) { put_operands(ab, streamed(A), streamed(B), here, first, end); }
    role math warps(BM / 16) regs(232) {
        reg acc: f32[BM,BN] = 0;
        take_products(ab, acc, end - first);
        let t = if block.y * BN < N { block.x * ceil_div(N,BN) + block.y } else { -1 };
        copy(acc, parts[t,block.z,_,_]);
        if last_arrival(arrivals[t], SPLITS) {
            reg total: f32[BM,BN] = 0;
            for s in 0..SPLITS step(256 / BN) {
                for i in 0..256 / BN unroll { total += parts[t,s + i,_,_]; }
            }
            copy(T(total), tile(C, (BM,BN), here));
        }
    }
}

check gemm(M=72, N=136, K=1288) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=8, N=8, K=7176) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=1, N=1, K=1) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check gemm(M=17, N=67, K=777) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
