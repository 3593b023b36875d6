// Y = Xᵀ. The compiler chooses the tile, and the order of the blocks.
// test: --arch sm_90a
const T = bf16;
const BM = tune(16, 64, 256, 512);
const BN = tune(16, 32, 64, 128);

kernel transposed(X: T[M,N], out Y: T[N,M]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    copy(transpose(tile(X, (BM,BN), (block.x,block.y))), tile(Y, (BN,BM), (block.y,block.x)));
}

check transposed(M=136, N=200) { Y[j,i] = X[i,j]; }
check transposed(M=67, N=131) { Y[j,i] = X[i,j]; }
