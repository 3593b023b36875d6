// Adds a residual and normalises each row: H = X + R, Y = H / rms(H) * W. Rows of up to TILE stay in registers.
// test: -D TILE=512 -D THREADS=64
import "rows.tl";

const T = bf16;
const TILE = 8192 tune(4096, 8192, 16384, 32768);
const THREADS = 256 tune(256, 512, 1024);

// These take one part of each tensor.
fn add_residual(x, r, h) {
    let total = streamed(x) + streamed(r);
    copy(total, h);
    return f32(total);
}

fn write_scaled(h, squares, weights, y, N, eps) {
    let scale = rsqrt(reduce_sum(squares, 1) * (1 / f32(N)) + eps);
    copy(T(h * scale * reshape(weights, (1,shape(h,1)))), streamed(y));
}

kernel rms_norm(X: T[M,N], R: T[M,N], W: T[N], out Y: T[M,N], out H: T[M,N], eps: f32)
    grid(ceil_div(M, rows_in_block(N,TILE))) threads(THREADS)
{
    for i in 0..widths(TILE) unroll {
        if is_rounded_to(N, TILE >> i) {
            let (part, at) = ((1 << i, TILE >> i), (block.x,0));
            let h = add_residual(tile(X, part, at), tile(R, part, at), tile(H, part, at));
            write_scaled(h, h * h, W[0..TILE >> i], tile(Y, part, at), N, eps);
            return;
        }
    }
    let (x, r, h, y) = (X[block.x,_], R[block.x,_], H[block.x,_], Y[block.x,_]);
    let lead = misalignment(x);
    let steps = ceil_div(lead + N, TILE);
    reg squares: f32[1,TILE] = 0;
    for j in 0..steps {
        let part = add_residual(part_of(x, TILE, lead, j), part_of(r, TILE, lead, j), part_of(h, TILE, lead, j));
        squares += part * part;
    }
    let total = reduce_sum(squares, 1);
    for j in 0..steps {
        let weights = part_of(W, TILE, lead, j);
        write_scaled(f32(part_of(h, TILE, lead, j)), total, weights, part_of(y, TILE, lead, j), N, eps);
    }
}

check rms_norm(M=137, N=120, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
// Only in a short row does each element count for more than the rounding of Y.
check rms_norm(M=9, N=5, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    Y[i,j] = H[i,j] * rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps) * W[j];
}
check rms_norm(M=2, N=TILE + 77, eps=1e-5) {
    H[i,j] = T(X[i,j] + R[i,j]);
    let scale[i] = rsqrt(sum(k, H[i,k] * H[i,k]) / f32(N) + eps);
    Y[i,j] = H[i,j] * scale[i] * W[j];
}
