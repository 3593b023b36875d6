// A write is dropped if its index was read past an edge, and `+=` and its like count duplicates.
fn rows(I) = tile(I, 16, block.x);

const WAY = 0;
// test: -D WAY=1
// test: -D WAY=2
// test: -D WAY=3
// test: -D WAY=4
// test: -D WAY=5
// test: -D WAY=6
// test: -D WAY=7
// test: -D WAY=8
// Every WAY gives this block's tile of I by another route, and must remember which indices lay past the edge.
fn indices(I, P) {
    if WAY == 0 { return rows(I); }
    if WAY == 1 { return load(rows(I)); }
    if WAY == 2 { return (s64(f32(rows(I))) * 2 + 1) / 2; }
    if WAY == 3 { return load(P[rows(I)]); }
    if WAY == 4 { return reshape(transpose(transpose(reshape(P[rows(I)] + 0, (4,4)))), 16); }
    if WAY == 5 { shared s: s32[16] = rows(I);  return load(s); }
    if WAY == 6 { return where(rows(I) > 0, rows(I), 0); }
    reg r: s32[16] = 0;
    if WAY == 7 { for h in 0..2 { tile(r, 8, h) = tile(rows(I), 8, h); } }
    if WAY == 8 { if size(I) > 1 { r += rows(I); } }
    return load(r);
}

kernel tail(X: f32[N,8], I: s32[N], P: s32[M], inout Y: f32[M,8], inout H: s32[M]) grid(ceil_div(N,16)) threads(128) {
    Y[indices(I, P), _] = tile(X, (16,8), (block.x,0));
    atomic_add(H[indices(I, P)], 1);
}
check tail(N=19, M=21) {
    I[j] = N - j;  P[i] = i;
    Y[i,c] = if i >= 1 && i <= N { X[N - i,c] } else { Y[i,c] };
    H[i] += where(i >= 1 && i <= N, 1, 0);
}

kernel filled(I: s32[N], inout H: s32[4]) grid(1) threads(32) {
    H[tile(fill(I, 0), 16, 0)] += 1;
    H[where(arange(16) < N, tile(I, 16, 0), 3)] += 100;
}
check filled(N=5) { I[j] = 1;  H[i] += where(i == 0, 11, where(i == 1, 505, where(i == 3, 1100, 0))); }

kernel by_scalars(I: s32[N], inout Y: s32[3,8], inout Z: s32[24], inout W: s32[24]) grid(1) threads(32) {
    reg previous: s32 = 2;
    for j in 0..4 {
        Y[I[j], _] = 7;
        tile(Z, 8, previous) = 7;
        W[8 * s64(I[j]) + arange(8)] = 7;
        previous = I[j];
    }
}
check by_scalars(N=2) {
    I[j] = j + 1;
    Y[i,c] = where(i > 0, 7, Y[i,c]);  Z[i] = where(i >= 8, 7, Z[i]);  W[i] = where(i >= 8, 7, W[i]);
}

kernel slots(I: s32[N], scratch zeroed next: s32[1], inout Y: s32[16]) grid(1) threads(32) {
    Y[atomic_add(next[tile(I, 16, 0)], 1)] += 1;
}
check slots(N=5) { I[j] = 0;  Y[i] += where(i < N, 1, 0); }

kernel bins(I: s32[N], X: u32[N], inout A: s32[8], inout F: f32[8], inout S: u32[8], out R: s32[8],
            out T: s64[8]) grid(1) threads(128) {
    let (at, x) = (tile(I, 256, 0), tile(X, 256, 0));
    A[at] += 1;
    F[at] -= 0.5;
    S[at] -= x;
    reg r: s32[8] = 3;
    r[at] += 2;
    R = r;
    shared t: s64[8] = 0;
    t[arange(256) % 8] |= 1 << arange(256) / 8;
    t[arange(24) % 8] ^= 1;
    t[arange(16) % 8] &= ~(2 << arange(16) / 8);
    T = t;
}
check bins(N=203) {
    I in 0..8;  X in 0..5;  F[i] = 1;  S[i] = 1000;
    A[i] += sum(j, where(I[j] == i, 1, 0));
    F[i] = 1 - 0.5 * f32(sum(j, where(I[j] == i, 1, 0)));
    S[i] = 1000 - sum(j, where(I[j] == i, X[j], 0));
    R[i] = 3 + 2 * sum(j, where(I[j] == i, 1, 0));
    T[i] = 0xfffffff8;
}

kernel strided(inout Y: s32[64], s: s32) grid(1) threads(32) { compose(Y, 16:s) += 1; }
check strided(s=0) { Y[i] += where(i == 0, 16, 0); }
check strided(s=2) { Y[i] += where(i % 2 == 0 && i < 32, 1, 0); }

kernel paged(X: f16[N,64], T: s32[P], inout Y: f16[M,64]) grid(3) threads(128) {
    shared s: f16[64,64] = tile(X,(64,64),(block.x,0));
    copy(s, tile(Y,(64,64),(T[block.x],0)));
}
check paged(N=192,P=2,M=192) { T[p] = p + 1; Y[i,c] = if i >= 64 { X[i-64,c] } else { Y[i,c] }; }

kernel two(R: s32[N], C: s32[K], inout Y: f16[8,8]) grid(1) threads(96) {
    for k in 0..2 stages(2) {
        shared r: s32[5] = tile(R,5,k);
        Y[reshape(r,(5,1)), reshape(tile(C,7,0),(1,7))] += 1;
    }
}
check two(N=7,K=3) { R[i] = i + 1; C[i] = i + 1; Y[i,c] = 0; Y[i,c] = where(i>0 && c>0 && c<4, 1, 0); }

kernel sliced(X: f32[N,K], I: s32[N], inout Y: f32[M,K]) grid(ceil_div(N,16), ceil_div(K,8)) {
    role a warps(2) {
        let v = Y[tile(I,16,block.x),_];
        copy(transpose(tile(X,(16,8),(block.x,block.y))), transpose(tile(v,(16,8),(0,block.y))));
    }
}
check sliced(N=19,K=13,M=20) { I[j] = j + 1; Y[i,c] = if i > 0 { X[i-1,c] } else { Y[i,c] }; }

kernel sign(X: f32[N], inout H: u64[2], inout B: bf16[2]) grid(1) threads(32) {
    H[s32(tile(X,64,0) > 0)] -= 1;
    B[s32(tile(X,64,0) > 0)] -= 1;
}
check sign(N=5) { X in 1..2; H[i] = 9; B[i] = 9; H[i] = 9 - 5 * i; B[i] = 9 - 5 * i; }

// Rows past the edge have no winner, but a row that the edge only shortens has one.
kernel winners(X: s32[M,N], inout H: s32[40], inout G: s32[40]) grid(ceil_div(M,8)) threads(64) {
    H[reduce_max(tile(X, (8,32), (block.x,0)), 1)] += 1;
    reg best: s32[8,4] = tile(X, (8,4), (block.x,0));
    for j in 1..8 { best = max(best, tile(fill(X, 0), (8,4), (block.x,j))); }
    G[reduce_max(best, 1)] += 1;
}
check winners(M=11, N=3) {
    X in 1..40;
    H[i] += sum(m, where(max(n, X[m,n]) == i, 1, 0));
    G[i] += sum(m, where(max(n, X[m,n]) == i, 1, 0));
}

kernel row_sums(X: s32[M,4], inout H: s32[40]) grid(ceil_div(M,8)) threads(32) {
    H[reduce_sum(tile(X, (8,4), (block.x,0)), 1)] += 1;
}
check row_sums(M=11) { X in 1..9;  H[i] += sum(m, where(sum(n, X[m,n]) == i, 1, 0)); }
