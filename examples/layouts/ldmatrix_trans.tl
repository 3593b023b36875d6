// Why does my transposing ldmatrix not compile? It moves 16-bit units, so each thread must take its 8-bit elements in
// pairs along the contiguous mode. These values do; -D 'VALUES=(4,8):(1,4)' does not, and the error says why.
// test: -D COPY=FOUR_WARPS
const VALUES = (2,8):(1,2);
const ONE_WARP = tiled_copy(ldmatrix.x4.trans, (8,4):(4,1), VALUES, e4m3);
const FOUR_WARPS = tiled_copy(ldmatrix.x4.trans, (32,4,1,1):(4,1,0,0), (2,2,1,4):(1,2,4,4), (64,32), e4m3);
const COPY = ONE_WARP;

kernel transposed(X: e4m3[128,128], out Y: e4m3[128,128]) threads(COPY.threads) {
    shared x: e4m3[128,128] @ tile_to_shape(k_major(e4m3, 128), (128,128));
    copy(X, x);
    for i in 0..128 / COPY.tile[0] {
        for j in 0..128 / COPY.tile[1] {
            reg part: e4m3[COPY.tile[0], COPY.tile[1]] @ COPY.tv;
            copy(tile(transpose(x), COPY.tile, (i,j)), part) with COPY;
            copy(part, tile(Y, COPY.tile, (i,j)));
        }
    }
}

check transposed() { Y[i,j] = X[j,i]; }
