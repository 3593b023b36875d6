// A tiler applies by mode, to run-time extents too. Each mode keeps its own edge.
kernel tilers(X: f32[M,N], out Y: f32[3,8,8], inout Z: f32[M,N], gap: s32) grid(1) threads(32) {
    Y[0,_,_] = tile(compose(X, [ceil_div(M,2):2, _]), (8,8), (0,0));
    Y[1,_,_] = compose(X, [8:gap, (2,4):(4,1)]);
    Y[2,_,_] = compose(load(tile(X, (16,16), (0,0))), [8:2, 8]);
    tile(compose(Z, [M:3, N]), (8,8), (0,0)) = 0;
}

check tilers(M=13, N=7, gap=3) {
    let P[i,j] = if i < M && j < N { X[i,j] } else { 0.0 };
    Y[r,i,j] = where(r == 1, P[gap * i,j % 2 * 4 + j / 2], P[2 * i,j]);
    Z[i,j] = where(i % 3 == 0, 0, Z[i,j]);
}
