// Y = Xᵀ, by way of a shared tile, so that both are accessed along their rows.
import "tiles.tl";

const T = bf16;
const GROUP = 32 tune(8, 32, 128);
const BM = 128 tune(64, 128);
const BN = 128 tune(64, 128);
const THREADS = 256 tune(128, 256);

kernel transposed(X: T[M,N], out Y: T[N,M]) grid(ceil_div(M,BM) * ceil_div(N,BN)) threads(THREADS) {
    let (m, n) = tile_at(block.x, ceil_div(M,BM), ceil_div(N,BN), GROUP);
    shared buffer: T[BN,BM];
    copy(transpose(tile(X, (BM,BN), (m,n))), buffer);
    copy(buffer, tile(Y, (BN,BM), (n,m)));
}

check transposed(M=136, N=200) { Y[j,i] = X[i,j]; }
check transposed(M=67, N=131) { Y[j,i] = X[i,j]; }
