// A copy through a swizzled shared tile, with every choice pinned.
const SWIZZLED = tile_to_shape(compose(swizzle(3,3,3), (8,64):(64,1)), (64,64));
const LOAD = tiled_copy(cp.async.b128, (16,8):(8,1), (1,8));
const STORE = tiled_copy(vector.b128, (16,8):(8,1), (1,8));

kernel tiled(X: f16[M,N], out Y: f16[M,N]) grid(ceil_div(M,64), ceil_div(N,64)) threads(128) {
    shared buffer: f16[64,64] @ SWIZZLED;
    copy(tile(X, (64,64), (block.x,block.y)), buffer) with LOAD;
    copy(buffer, tile(Y, (64,64), (block.x,block.y))) with STORE;
}

check tiled(M=128, N=64) { Y[i,j] = X[i,j]; }
check tiled(M=67, N=131) { Y[i,j] = X[i,j]; }
