// A convolution as an implicit GEMM on Hopper. A tile's rows are a patch of BI images by BP × BQ output pixels. So
// each tap of the filter reads one box of X, and the padding is what lies past X's edge.
// test: -D STRIDE=2 -D BN=64 -D CM=1
// test: -D R=1 -D S=5 -D PAD=2 -D BI=16 -D BP=4 -D BQ=4 -D BN=128
import "tiles.tl";

const R = 3;
const S = 3;
const STRIDE = 1;
const PAD = 1;
const BI = 2 tune(2, 4);
const BP = 8;
const BQ = 8;
const BM = BI * BP * BQ;
const BN = 256 tune(64, 128, 256);
const BK = 64;
const STAGES = 4 tune(4, 6);
const CM = 2 tune(1, 2);  // blocks of a cluster, which take different images and share each tile of F
const STRIP = 64;         // channels stored at a time
const SLOTS = if BM > 128 { 1 } else { 2 };

fn outputs(extent, taps) = (extent + 2 * PAD - taps) / STRIDE + 1;
fn tile_counts(N, H, W, K) = (ceil_div(N,BI*CM), ceil_div(outputs(H,R),BP), ceil_div(outputs(W,S),BQ), ceil_div(K,BN));
fn total(counts) = counts[0] * counts[1] * counts[2] * counts[3];

// Where this block's part of tile number t lies in Y. Channels run fastest, so that tiles in flight share their input.
fn patch_at(t, counts) {
    let (images, rows, columns, channels) = counts;
    let patch = t / channels;
    return (CM * clamp(patch / columns / rows, images) + cluster_rank.x, clamp(patch / columns % rows, rows),
            clamp(patch % columns, columns), clamp(t % channels, channels));
}

// Chunk c of the input's channels, at the pixels that tap (r,s) sees from a patch of the output.
fn under_tap(X, at, r, s, c) {
    const HEIGHT = BP * STRIDE;
    const WIDTH = BQ * STRIDE;
    let (h, w) = (at[1] * HEIGHT + r - PAD, at[2] * WIDTH + s - PAD);
    let window = tile(X[_,h..h + HEIGHT,w..w + WIDTH,_], (BI,HEIGHT,WIDTH,BK), (at[0],0,0,c));
    return compose(window, [BI, BP:STRIDE, BQ:STRIDE, BK]);
}

// A row for each pixel, in the order of memory: reshape runs its first mode fastest.
fn as_rows(patch) = reshape(permute(patch, (2,1,0,3)), (BM,shape(patch,3)));

kernel conv2d(X: bf16[N,H,W,C], F: bf16[K,R,S,C], out Y: bf16[N,outputs(H,R),outputs(W,S),K])
    grid(CM * persistent(total(tile_counts(N,H,W,K)), CM)) cluster(CM)
{
    let counts = tile_counts(N,H,W,K);
    pipe ab[STAGES] { a: bf16[BI,BP,BQ,BK]; b: bf16[BN,BK]; }

    role load warps(4) regs(56) {
        for t in cluster.x..total(counts) step(grid.x / CM) {
            let at = patch_at(t, counts);
            for c in 0..ceil_div(C,BK) {
                for tap in 0..R * S {
                    put ab {
                        copy(under_tap(X, at, tap / S, tap % S, c), a);
                        copy(tile(F[_,tap / S,tap % S,_], (BN,BK), (at[3],c)), b);
                    }
                }
            }
        }
    }
    role math warps(8) regs(224) {
        shared slots: bf16[SLOTS,BI,BP,BQ,STRIP];
        for t in cluster.x..total(counts) step(grid.x / CM) {
            reg acc: f32[BM,BN] = 0;
            for i in 0..ceil_div(C,BK) * R * S {
                take ab { mma(acc, as_rows(a), b); }
            }
            let target = tile(Y, (BI,BP,BQ,BN), patch_at(t, counts));
            for j in 0..BN / STRIP unroll {
                let slot = slots[j % SLOTS,_,_,_,_];
                copy(bf16(tile(acc, (BM,STRIP), (0,j))), as_rows(slot));
                copy(slot, tile(target, shape(slot), (0,0,0,j)));
            }
        }
    }
}

fn padded(X, n, h, w, c, H, W) = where(h >= 0 && h < H && w >= 0 && w < W, X[n,h,w,c], 0);

check conv2d(N=1, H=9, W=11, C=72, K=BN - 8) {
    Y[n,p,q,k] = sum(r, sum(s, sum(c, F[k,r,s,c] * padded(X, n, p * STRIDE + r - PAD, q * STRIDE + s - PAD, c, H, W))));
}
check conv2d(N=5, H=2, W=1, C=3, K=BN + 5) {
    Y[n,p,q,k] = sum(r, sum(s, sum(c, F[k,r,s,c] * padded(X, n, p * STRIDE + r - PAD, q * STRIDE + s - PAD, c, H, W))));
}
