// Vectors that are tried at run time: with edges inside them, in rows shorter than one, and in tensors that are
// misaligned each in its own way.
// test: -D T=u8
// test: -D T=f64 --arch sm_75
const T = s16;
const SIZE = 64 * 128 / bits(T);

fn part(row, lead, j) = vectored(row)[j * SIZE - lead..(j + 1) * SIZE - lead];

kernel rows(X: T[M,N], inout Y: T[M,N], out Z: T[M,P], out leads: s64[M]) grid(M) threads(32) {
    let (x, y, z) = (fill(X[block.x,_], 3), Y[block.x,_], Z[block.x,_]);
    let lead = misalignment(x);
    leads[block.x] = (misalignment(x[1..N]) - lead) % (128 / bits(T));
    for j in 0..ceil_div(lead + max(N, P), SIZE) {
        part(y, lead, j) += part(x, lead, j);
        part(z, lead, j) = part(x, lead, j) + 1;
    }
}

kernel backwards(X: T[4,N], out Y: T[4,SIZE], first: s32) grid(1) threads(64) {
    Y = load(vectored(X)[3 - arange(4), first..first + SIZE]);
}

check backwards(N=100, first=-5) { Y[i,j] = if j >= 5 && j < N + 5 { X[3 - i,j - 5] } else { T(0) }; }
check rows(M=9, N=3, P=11) {
    X[i,j] = (i * 7 + j) % 50;
    Y[i,j] = j % 9;
    Y[i,j] += X[i,j];
    leads[i] = 1;
    Z[i,j] = if j < N { X[i,j] + 1 } else { 4 };
}
check rows(M=9, N=SIZE + 5, P=SIZE + 14) {
    X[i,j] = (i * 7 + j) % 50;
    Y[i,j] = j % 9;
    Y[i,j] += X[i,j];
    leads[i] = 1;
    Z[i,j] = if j < N { X[i,j] + 1 } else { 4 };
}
check rows(M=2, N=2 * SIZE, P=SIZE) {
    X[i,j] = (i * 7 + j) % 50;
    Y[i,j] = j % 9;
    Y[i,j] += X[i,j];
    leads[i] = 1;
    Z[i,j] = if j < N { X[i,j] + 1 } else { 4 };
}
