// Gathers and scatters by index tiles. An index past either edge reads the fill and writes nothing.
// test: -D ROWS=5 -D THREADS=96
// test: --arch sm_90a
const ROWS = 16;
const THREADS = 64;

fn rows_of(I, at) = load(tile(fill(I, -1), ROWS, at));

kernel gather_rows(X: f16[M,24], I: s32[N], out Y: f16[N,24]) grid(ceil_div(N,ROWS)) threads(THREADS) {
    copy(fill(X, 7)[rows_of(I, block.x),_], tile(Y, (ROWS,24), (block.x,0)));
}

kernel staged_gather(X: f16[M,24], I: s32[N], out Y: f16[N,24]) grid(1) threads(THREADS) {
    for j in 0..ceil_div(N,ROWS) stages(3) {
        shared x: f16[ROWS,24];
        copy(X[rows_of(I, j),_], x);
        copy(x, tile(Y, (ROWS,24), (j,0)));
    }
}

kernel scatter_rows(X: f16[N,24], I: s32[N], inout Y: f16[M,24]) grid(ceil_div(N,ROWS)) threads(THREADS) {
    copy(tile(X, (ROWS,24), (block.x,0)), Y[rows_of(I, block.x),_]);
}

// From global memory, shared memory and registers, with two index tiles that broadcast.
kernel elements(X: s16[9,11], I: u8[ROWS,1], J: s64[1,7], out Y: s16[3,ROWS,7]) grid(1) threads(THREADS) {
    shared in_shared: s16[9,11] = X;
    reg in_registers: s16[9,11] = X;
    let (i, j) = (load(I), load(J));
    Y[0,_,_] = X[i,j];
    Y[1,_,_] = in_shared[i,j];
    Y[2,_,_] = in_registers[i,j];
}

kernel permutation(X: f32[37], out Y: f32[37], out Z: f32[37]) grid(1) threads(THREADS) {
    shared s: f32[37];
    reg r: f32[37] = 0;
    s[arange(37) * 5 % 37] = X;
    r[arange(37) * 5 % 37] = X;
    Y = s;
    Z = r;
}

check gather_rows(M=20, N=37) { I in -3..23; Y[n,j] = if I[n] >= 0 && I[n] < M { X[I[n],j] } else { 7.0 }; }
check staged_gather(M=20, N=70) { I in -3..23; Y[n,j] = if I[n] >= 0 && I[n] < M { X[I[n],j] } else { 0.0 }; }
check scatter_rows(M=50, N=37) {
    I[n] = n * 7 % 59 - 4;
    Y[m,j] = if max(n, where(I[n] == m, 1, 0)) == 1 { sum(n, where(I[n] == m, X[n,j], 0)) } else { Y[m,j] };
}
check elements() {
    I in 0..10;
    J in -1..12;
    Y[s,r,c] = if I[r,0] < 9 && J[0,c] >= 0 && J[0,c] < 11 { X[I[r,0],J[0,c]] } else { 0 };
}
check permutation() { Y[i] = X[i * 15 % 37]; Z[i] = Y[i]; }

// A gather may be sliced with bounds of any size before it is cut to a tile.
kernel sliced(X: f32[9,4], I: s32[6], out Y: f32[8,4], first: s32, end: s32) grid(1) threads(32) {
    Y = tile(X[load(I),_][first..end,_], (8,4), (0,0));
}
check sliced(first=-2, end=5) {
    I in 0..9;
    Y[i,j] = if i >= 2 && i < 7 { X[I[i - 2],j] } else { 0 };
}

// A product is split along K, and so must its operands' indices be.
kernel looked_up(W: u4[32,64], table: f16[16], X: f16[16,64], I: s32[64], out Y: f32[32,16], out Z: f32[16,32])
    grid(1) threads(THREADS)
{
    shared t: f16[16] = table;
    shared x: f16[16,64] = X;
    reg y: f32[32,16] = 0;
    reg z: f32[16,32] = 0;
    mma(y, t[load(W)], x);
    mma(z, x[_,load(I)], t[load(W)]);
    Y = y;
    Z = z;
}
check looked_up() {
    I in 0..64;
    Y[m,n] = sum(k, table[W[m,k]] * X[n,k]);
    Z[n,m] = sum(k, X[n,I[k]] * table[W[m,k]]);
}

// The tile of indices is large enough to get a ring of its own, and also feeds a scalar that shifts the gather.
kernel many_indices(E: f32[V], I: s32[T], out Y: f32[1]) grid(1) threads(THREADS) {
    reg total: f32[256] = 0;
    for k in 0..T / 256 stages(3) {
        let shift = reduce_max(tile(I, 256, k)) % 2;
        total += E[tile(I, 256, k) / 2 * 2 + shift];
    }
    Y[0] = reduce_sum(total);
}
check many_indices(V=10, T=1024) { I[t] = t % (7 + t / 512); Y[n] = sum(t, E[I[t] / 2 * 2 + t / 512]); }

kernel butterfly(X: s32[256], out Y: s32[8,256]) grid(1) threads(THREADS) {
    reg x: s32[256] = X;
    for s in 0..8 unroll { Y[s,_] = x - x[arange(256) ^ (1 << s)]; }
}
check butterfly() { X in -99..99; Y[s,i] = X[i] - X[i ^ (1 << s)]; }
