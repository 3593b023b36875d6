// Adds a residual and normalises each row: H = X + R, Y = H / rms(H) * W. Rows of up to TILE stay in registers.
// test: -D TILE=512 -D THREADS=64
import "rows.tl";

const T = bf16;
const TILE = 8192 tune(8192, 16384, 32768);
const THREADS = 256 tune(256, 512, 1024);

// Writes part j of this block's rows of H, and gives it.
fn add_residual(X, R, H, shape, j) {
    let h = tile(streamed(X), shape, (block.x,j)) + tile(streamed(R), shape, (block.x,j));
    copy(h, tile(H, shape, (block.x,j)));
    return f32(h);
}

fn write_scaled(h, squares, W, Y, eps, j) {
    let scale = rsqrt(reduce_sum(squares, 1) / f32(size(W)) + eps);
    let weights = reshape(tile(W, shape(h,1), j), (1,shape(h,1)));
    copy(T(h * scale * weights), tile(streamed(Y), shape(h), (block.x,j)));
}

kernel rms_norm(X: T[M,N], R: T[M,N], W: T[N], out Y: T[M,N], out H: T[M,N], eps: f32)
    grid(ceil_div(M, rows_in_block(N,TILE))) threads(THREADS)
{
    for i in 0..widths(TILE) unroll {
        if is_rounded_to(N, TILE >> i) {
            let h = add_residual(X, R, H, (1 << i, TILE >> i), 0);
            write_scaled(h, h * h, W, Y, eps, 0);
        }
    }
    if N <= TILE { return; }
    reg squares: f32[1,TILE] = 0;
    for j in 0..ceil_div(N,TILE) {
        let h = add_residual(X, R, H, (1,TILE), j);
        squares += h * h;
    }
    let total = reduce_sum(squares, 1);
    for j in 0..ceil_div(N,TILE) { write_scaled(f32(tile(H, (1,TILE), (block.x,j))), total, W, Y, eps, j); }
}

check rms_norm(M=137, N=120, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
check rms_norm(M=2, N=TILE + 77, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    let scale[i] = rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps);
    Y[i,j] = H[i,j] * scale[i] * W[j];
}
