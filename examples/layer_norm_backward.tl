// The gradients of a layer norm. Blocks persist, and each sums dW and dB over its own rows. Their parts are then added
// in a fixed order, so every run on one device gives the same bits. Rows longer than BN are read twice.
// Its stages of long rows take 161 KB, so no 99 KB card runs it unless STAGES is 2.
// test: -D BM=4 -D BN=64 -D THREADS=64 -D BATCH=1
const BM = 2 tune(1, 2, 8);
const BN = 4096 tune(1024, 4096, 8192);
const THREADS = 512;
const STAGES = 4;
const BATCH = 4;          // parts whose loads overlap
const GROUP = 3 * BATCH;  // blocks whose parts are added first; one block would be slow to read them all

fn blocks(M) = max(min(ceil_div(M,BM), sm_count), 1);
fn rows(X, i, j) = tile(X, (BM,BN), (i,j));
fn column(v, i) = reshape(tile(v, BM, i), (BM,1));
fn weights(W, j) = f32(reshape(tile(W, BN, j), (1,BN)));

// Adds up the rows `first`, `first + gap` and so on. `count` is rounded up to whole batches.
fn add_up(parts, first, gap, count, target) {
    for j in 0..ceil_div(size(target),BN) {
        reg total: f32[BN] = 0;
        for p in 0..count step(BATCH) {
            for i in 0..BATCH unroll { total += tile(parts[first + (p + i) * gap,_], BN, j); }
        }
        copy(total, tile(target, BN, j));
    }
}

kernel layer_norm_backward(dY: bf16[M,N], X: bf16[M,N], W: bf16[N], mean: f32[M], rstd: f32[M],
                           out dX: bf16[M,N], out dW: f32[N], out dB: f32[N],
                           scratch sums: f32[2,M], scratch parts: f32[blocks(M),2,N],
                           scratch zeroed arrivals: u32[1 + ceil_div(blocks(M),GROUP)])
    grid(blocks(M)) threads(THREADS)
{
    let steps = ceil_div(N,BN);
    if steps > 1 {  // each row's sums of g * h and of g, which need all of the row
        for i in block.x..ceil_div(M,BM) step(grid.x) {
            reg along: f32[BM,BN] = 0;
            reg plain: f32[BM,BN] = 0;
            for j in 0..steps {
                let g = f32(rows(dY, i, j)) * weights(W, j);
                along += g * (rows(X, i, j) - column(mean, i)) * column(rstd, i);
                plain += g;
            }
            copy(reduce_sum(along, 1), column(sums[0,_], i));
            copy(reduce_sum(plain, 1), column(sums[1,_], i));
        }
    }
    for j in 0..steps {
        let w = weights(W, j);
        reg dw: f32[BM,BN] = 0;
        reg db: f32[BM,BN] = 0;
        for i in block.x..ceil_div(M,BM) step(grid.x) stages(STAGES) {
            shared x: bf16[BM,BN];
            shared dy: bf16[BM,BN];
            shared centre: f32[BM,1];
            shared scale: f32[BM,1];
            copy(rows(X, i, j), x);
            copy(rows(dY, i, j), dy);
            copy(column(mean, i), centre);
            copy(column(rstd, i), scale);
            let (d, r) = (f32(dy), load(scale));
            let (h, g) = ((x - centre) * r, d * w);
            let along = if steps > 1 { load(column(sums[0,_], i)) } else { reduce_sum(g * h, 1) };
            let plain = if steps > 1 { load(column(sums[1,_], i)) } else { reduce_sum(g, 1) };
            copy(bf16((g - h * (along * (1 / f32(N))) - plain * (1 / f32(N))) * r), rows(dX, i, j));
            dw += d * h;
            db += d;
        }
        copy(reduce_sum(dw, 0), tile(parts[block.x,_,_], (1,BN), (0,j)));
        copy(reduce_sum(db, 0), tile(parts[block.x,_,_], (1,BN), (1,j)));
    }

    let (first, groups) = (block.x / GROUP * GROUP, ceil_div(grid.x,GROUP));
    if last_arrival(arrivals[1 + block.x / GROUP], min(grid.x - first, GROUP)) {
        for k in 0..2 unroll { add_up(parts[_,k,_], first, 1, GROUP, parts[first,k,_]); }
        if last_arrival(arrivals[0], groups) {
            add_up(parts[_,0,_], 0, GROUP, groups, dW);
            add_up(parts[_,1,_], 0, GROUP, groups, dB);
        }
    }
}

check layer_norm_backward(M=37, N=120) {
    let h[i,j] = (X[i,j] - mean[i]) * rstd[i];
    let g[i,j] = f32(dY[i,j]) * W[j];
    dX[i,j] = (g[i,j] - h[i,j] * sum(k, g[i,k] * h[i,k]) / f32(N) - sum(k, g[i,k]) / f32(N)) * rstd[i];
    dW[j] = sum(i, dY[i,j] * h[i,j]);
    dB[j] = sum(i, dY[i,j]);
}
check layer_norm_backward(M=3, N=BN + 77) {
    let h[i,j] = (X[i,j] - mean[i]) * rstd[i];
    let g[i,j] = f32(dY[i,j]) * W[j];
    dX[i,j] = (g[i,j] - h[i,j] * sum(k, g[i,k] * h[i,k]) / f32(N) - sum(k, g[i,k]) / f32(N)) * rstd[i];
    dW[j] = sum(i, dY[i,j] * h[i,j]);
    dB[j] = sum(i, dY[i,j]);
}
