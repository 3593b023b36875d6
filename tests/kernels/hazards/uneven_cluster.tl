// A cluster ends, and is right, when one of its blocks has no tile, fewer steps, or leaves early.
// test: -D SIZE=4
// test: -D STAGES=1
const SIZE = 2;
const STAGES = 2;

fn tiles(M) = ceil_div(M, 64 * SIZE) * SIZE;

// B is the same for the whole cluster. The last block's rows may all lie past the edge.
kernel spare_block(A: f16[M,K], B: f16[32,K], out C: f32[M,32]) grid(tiles(M)) cluster(SIZE) {
    pipe ab[STAGES] { a: f16[64,64]; b: f16[32,64]; }
    role math warps(4) regs(128) {
        reg acc: f32[64,32] = 0;
        for k in 0..ceil_div(K,64) { take ab { mma(acc, a, b); } }
        copy(acc, tile(C, (64,32), (block.x,0)));
    }
    role load warps(4) regs(64) {
        for k in 0..ceil_div(K,64) { put ab { copy(tile(A, (64,64), (block.x,k)), a); copy(tile(B, (32,64), (0,k)), b); } }
    }
}

// The blocks of the one cluster take different numbers of tiles.
kernel unequal_iterations(X: f16[M,64], B: f16[64,64], out Y: f16[M,64]) grid(SIZE) cluster(SIZE) {
    pipe p[STAGES] { b: f16[64,64]; }
    role load warps(1) { for t in block.x..ceil_div(M,64) step(SIZE) { put p { copy(B, b); } } }
    role add warps(4) {
        for t in block.x..ceil_div(M,64) step(SIZE) { take p { tile(Y, (64,64), (t,0)) = tile(X, (64,64), (t,0)) + b; } }
    }
}

kernel early_return(X: f16[M,64], B: f16[K,64], out Y: f32[M,64]) grid(tiles(M)) cluster(SIZE) threads(128) {
    if block.x * 64 >= M { return; }
    reg total: f32[64,64] = tile(X, (64,64), (block.x,0));
    for k in 0..K / 64 stages(STAGES) {
        shared b: f16[64,64];
        copy(tile(B, (64,64), (k,0)), b);
        total += b;
    }
    copy(total, tile(Y, (64,64), (block.x,0)));
}

check spare_block(M=130, K=200) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check unequal_iterations(M=300) { Y[i,j] = X[i,j] + B[i % 64,j]; }
check early_return(M=130, K=192) { Y[i,j] = f32(X[i,j]) + sum(k in 0..3, B[64 * k + i % 64,j]); }
