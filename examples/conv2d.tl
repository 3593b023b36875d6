// A convolution as an implicit GEMM. A tile's rows are a patch of BI images by BP × BP output pixels. So each tap of
// the filter reads one box of X, and the padding is what lies past X's edge.
// test: --arch sm_90a -D STRIDE=2
// test: --arch sm_90a -D R=1 -D S=5 -D PAD=2 -D BP=4 -D BN=128
const R = 3;
const S = 3;
const STRIDE = 1;
const PAD = 1;
const BN = tune(64, 128, 256);
const BM = if BN == 128 { 256 } else { 128 };
const BP = tune(4, 8);
const BI = BM / (BP * BP);
const BK = 64;

fn outputs(extent, taps) = (extent + 2 * PAD - taps) / STRIDE + 1;

// Chunk c of the input's channels, at the pixels that tap (r,s) sees from a patch of the output.
fn under_tap(X, at, r, s, c) {
    const SIDE = BP * STRIDE;
    let (h, w) = (at[1] * SIDE + r - PAD, at[2] * SIDE + s - PAD);
    let window = tile(X[_,h..h + SIDE,w..w + SIDE,_], (BI,SIDE,SIDE,BK), (at[0],0,0,c));
    return compose(window, [BI, BP:STRIDE, BP:STRIDE, BK]);
}

// A row for each pixel, in the order of memory: reshape runs its first mode fastest.
fn as_rows(patch) = reshape(permute(patch, (2,1,0,3)), (BM,BK));
fn as_patch(rows) = permute(reshape(rows, (BP,BP,BI,BN)), (2,1,0,3));

kernel conv2d(X: bf16[N,H,W,C], F: bf16[K,R,S,C], out Y: bf16[N,outputs(H,R),outputs(W,S),K])
    grid(ceil_div(outputs(H,R),BP) * ceil_div(outputs(W,S),BP), ceil_div(K,BN), ceil_div(N,BI))
{
    let columns = ceil_div(outputs(W,S),BP);
    let at = (block.z, block.x / columns, block.x % columns, block.y);
    reg acc: f32[BM,BN] = 0;
    for i in 0..ceil_div(C,BK) * R * S {
        let (c, r, s) = (i / (R * S), i / S % R, i % S);
        mma(acc, as_rows(load(under_tap(X, at, r, s, c))), tile(F[_,r,s,_], (BN,BK), (block.y,c)));
    }
    copy(load(as_patch(bf16(acc))), tile(Y, (BI,BP,BP,BN), at));
}

fn padded(X, n, h, w, c, H, W) = where(h >= 0 && h < H && w >= 0 && w < W, X[n,h,w,c], 0);

check conv2d(N=1, H=9, W=11, C=72, K=72) {
    Y[n,p,q,k] = sum(r, sum(s, sum(c, F[k,r,s,c] * padded(X, n, p * STRIDE + r - PAD, q * STRIDE + s - PAD, c, H, W))));
}
check conv2d(N=5, H=2, W=1, C=3, K=133) {
    Y[n,p,q,k] = sum(r, sum(s, sum(c, F[k,r,s,c] * padded(X, n, p * STRIDE + r - PAD, q * STRIDE + s - PAD, c, H, W))));
}
