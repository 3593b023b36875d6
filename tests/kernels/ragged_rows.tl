// Rows with aligned starts and any length still take cp.async, which must read nothing past their ends.
// test: -D T=u8 -D WIDTH=4
// test: -D T=f32 -D WIDTH=2
const T = f16;
const WIDTH = 32;

kernel ragged(X: T[M,N], Y: T[M,N], out Z: T[M,2 * WIDTH]) grid(1) threads(32) {
    for j in 0..2 stages(2) {
        shared x: T[32,WIDTH] = tile(X, (32,WIDTH), (0,j));
        shared y: T[32,WIDTH] = tile(Y, (32,WIDTH), (0,j));
        copy(max(x, y), tile(Z, (32,WIDTH), (0,j)));
    }
}

check ragged(M=5, N=1) { Z[i,j] = if j < N { max(X[i,j], Y[i,j]) } else { 0 }; }
check ragged(M=32, N=WIDTH + 1) { Z[i,j] = if j < N { max(X[i,j], Y[i,j]) } else { 0 }; }
check ragged(M=31, N=2 * WIDTH - 1) { Z[i,j] = if j < N { max(X[i,j], Y[i,j]) } else { 0 }; }
