kernel k(X: f32[M,256], out Y: f32[M,256]) threads(128) {
    for i in 0..4096 unroll { tile(Y, (512,256), (i,0)) = tile(X, (512,256), (i,0)) * 2; } //~ ERROR operations
}
