// Loops of elementwise sums whose iterations the blocks of a cluster share.
// test: -D schedule.split=2
// test: -D schedule.split=3 -D THREADS=96
// test: -D schedule.split=5 -D THREADS=32
// test: -D schedule.split=16 -D THREADS=256 --arch sm_90a
const THREADS = 128;

// No slice is enough for a scan along each mode, so every block gets the whole sum.
kernel integral(X: s32[R,16,24], out Y: s32[16,24]) grid(1) threads(THREADS) {
    reg acc: s32[16,24] = 1;
    for r in 0..R { acc -= X[r,_,_]; }
    Y = scan_sum(scan_sum(acc, 0), 1);
}
check integral(R=11) { Y[i,j] = sum(a in 0..i + 1, sum(b in 0..j + 1, 1 - sum(r, X[r,a,b]))); }

kernel column_sums(X: f32[M,N], out Y: f32[N]) grid(ceil_div(N,50)) threads(THREADS) {
    reg acc: f32[16,50] = 0;
    for i in 0..ceil_div(M,16) { acc += tile(X, (16,50), (i,block.x)); }
    tile(Y, 50, block.x) = reshape(reduce_sum(acc, 0), (50,));
}
check column_sums(M=150, N=70) { Y[n] = sum(m, X[m,n]); }
check column_sums(M=0, N=3) { Y[n] = 0; }

// Scalars, values of other widths, and a loop that starts and steps unusually.
kernel mixed(X: s32[N], first: s32, out wide: s64[1], out real: f64[8], out narrow: u8[600]) grid(1) threads(THREADS) {
    reg total: s64 = 1 << 40;
    reg squares: f64[8] = 0;
    reg bytes: u8[600] = 7;
    for i in first..N step(3) {
        total += s64(X[i]);
        squares = fma(f64(arange(8)), f64(X[i]), squares);
        bytes += u8(arange(600) * X[i]);
    }
    wide[0] = total;
    real = squares;
    narrow = bytes;
}
check mixed(N=50, first=2) {
    let S = sum(i, where(i % 3 == 2, X[i], 0));
    wide[z] = (1 << 40) + S;
    real[j] = j * S;
    narrow[j] = u8(7 + j * S);
}
