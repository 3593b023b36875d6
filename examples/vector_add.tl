// Z = X + Y.
const TILE = 1024;

kernel add(X: f32[N], Y: f32[N], out Z: f32[N]) grid(ceil_div(N,TILE)) threads(256) {
    copy(tile(X, TILE, block.x) + tile(Y, TILE, block.x), tile(Z, TILE, block.x));
}

check add(N=1) { Z[i] = X[i] + Y[i]; }
check add(N=4096) { Z[i] = X[i] + Y[i]; }
check add(N=5003) { Z[i] = X[i] + Y[i]; }
