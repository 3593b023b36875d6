// Copies pinned to TMA, at several ranks and types, with ragged edges and with boxes beyond one instruction's 256 rows.
// test: -D T=u8 -D COLUMNS=128
// test: -D T=f32 -D ROWS=320 -D COLUMNS=8
// test: -D T=f64 -D ROWS=8 -D COLUMNS=48
// test: -D ROWS=8 -D COLUMNS=512
const T = f16;
const ROWS = 24;
const COLUMNS = 64;

kernel rank_one(X: T[N], out Y: T[N]) grid(ceil_div(N,COLUMNS)) threads(32) {
    shared x: T[COLUMNS];
    copy(tile(X, COLUMNS, block.x), x) with tma;
    copy(x, tile(Y, COLUMNS, block.x)) with tma;
}

kernel rank_two(X: T[M,N], out Y: T[M,N]) grid(ceil_div(M,ROWS), ceil_div(N,COLUMNS)) threads(64) {
    shared x: T[ROWS,COLUMNS];
    copy(tile(X, (ROWS,COLUMNS), (block.x,block.y)), x) with tma;
    copy(x, tile(Y, (ROWS,COLUMNS), (block.x,block.y))) with tma;
}

kernel rank_four(X: T[A,B,M,N], out Y: T[A,B,M,N]) grid(A, ceil_div(B,2)) threads(64) {
    shared x: T[2,ROWS,COLUMNS];
    copy(tile(X[block.x,_,_,_], (2,ROWS,COLUMNS), (block.y,0,0)), x) with tma;
    copy(x, tile(Y[block.x,_,_,_], (2,ROWS,COLUMNS), (block.y,0,0))) with tma;
}

kernel turned(X: T[COLUMNS,COLUMNS], out Y: T[16,COLUMNS]) grid(1) threads(64) {
    shared x: T[COLUMNS,16];
    copy(transpose(tile(X, (16,COLUMNS), (0,0))), x) with tma;
    Y = transpose(load(x));
}

check rank_one(N=COLUMNS + 16) { Y[i] = X[i]; }
check rank_two(M=ROWS + 1, N=COLUMNS + 16) { Y[i,j] = X[i,j]; }
check rank_two(M=2, N=COLUMNS + 3) { Y[i,j] = X[i,j]; }
check rank_four(A=2, B=3, M=ROWS - 1, N=COLUMNS) { Y[a,b,i,j] = X[a,b,i,j]; }
check turned() { Y[i,j] = if i < COLUMNS { X[i,j] } else { 0 }; }
