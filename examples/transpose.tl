// Y = Xᵀ, by way of a shared tile, so that both are accessed along their rows.
// test: -D PAD=2 -D BM=256 -D BN=32
import "tiles.tl";

const T = bf16;
const GROUP = 32 tune(8, 32, 128);
const BM = 128 tune(128, 256);
const BN = 128 tune(32, 64, 128);
const THREADS = 256;
const PAD = 0 tune(0, 2);  // where both pitches are odd, elements move singly, and padded rows beat a swizzle

fn by_way_of(buffer, X, Y, m, n) {
    copy(transpose(tile(X, (BM,BN), (m,n))), buffer);
    copy(buffer, tile(Y, (BN,BM), (n,m)));
}

kernel transposed(X: T[M,N], out Y: T[N,M]) grid(ceil_div(M,BM) * ceil_div(N,BN)) threads(THREADS) {
    let (m, n) = tile_at(block.x, ceil_div(M,BM), ceil_div(N,BN), GROUP);
    if PAD > 0 {
        shared buffer: T[BN,BM] @ (BN,BM):(BM + PAD,1);
        by_way_of(buffer, X, Y, m, n);
    } else {
        shared buffer: T[BN,BM];
        by_way_of(buffer, X, Y, m, n);
    }
}

check transposed(M=136, N=200) { Y[j,i] = X[i,j]; }
check transposed(M=67, N=131) { Y[j,i] = X[i,j]; }
