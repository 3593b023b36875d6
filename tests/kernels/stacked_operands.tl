// Two multicast copies fill one field of a pipe, one above the other, and one wgmma reads both.
import "../../examples/tiles.tl";

const BM = 128;
const BN = 128;
const BK = 64;
const STAGES = 4;
const CM = 2;
const GROUP = 8;

fn silu(x) = x * sigmoid(x);
fn place(Y, t, rows, columns) = tile(Y, (BM,BN), within_cluster(tile_at(t, rows, columns, GROUP), (CM,1)));

kernel swiglu(X: bf16[M,K], W1: bf16[N,K], W2: bf16[N,K], out Y: bf16[M,N])
    grid(CM * persistent(ceil_div(M,BM*CM) * ceil_div(N,BN), CM)) cluster(CM)
{
    let (rows, columns) = (ceil_div(M,BM*CM), ceil_div(N,BN));
    let steps = ceil_div(K,BK);
    pipe ab[STAGES] { a: bf16[BM,BK]; b: bf16[2*BN,BK]; }
    pipe strips[2] { strip: bf16[BM,64]; }

    role load warps(2) regs(72) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            let (m, n) = within_cluster(tile_at(t, rows, columns, GROUP), (CM,1));
            for k in 0..steps {
                put ab {
                    copy(tile(X, (BM,BK), (m,k)), a);
                    copy(tile(W1, (BN,BK), (n,k)), b[0..BN,_]);
                    copy(tile(W2, (BN,BK), (n,k)), b[BN..2*BN,_]);
                }
            }
        }
    }
    role store warps(2) regs(72) {
        for t in cluster.x..rows * columns step(grid.x / CM) {
            drain_strips(strips, place(Y, t, rows, columns), BN / 64);
        }
    }
    role math warps(8) regs(216) {
        reg result: bf16[BM,BN];
        for t in cluster.x..rows * columns step(grid.x / CM) {
            reg acc: f32[BM,2*BN] = 0;
            take_products_and_put(ab, acc, steps, t > cluster.x, strips, result, BN / 64);
            result = bf16(silu(acc[_,0..BN]) * acc[_,BN..2*BN]);
        }
        put_strips(strips, result, BN / 64);
    }
}

check swiglu(M=520, N=256, K=328) { Y[m,n] = silu(sum(k, X[m,k] * W1[n,k])) * sum(k, X[m,k] * W2[n,k]); }
check swiglu(M=67, N=31, K=5) { Y[m,n] = silu(sum(k, X[m,k] * W1[n,k])) * sum(k, X[m,k] * W2[n,k]); }
