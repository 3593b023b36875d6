// Four blocks run in one. The sum becomes a tile, the branch a mask, and the weights are loaded once for all four.
// test: -D schedule.pack=4
kernel k(X: f32[M,8], W: f32[8], out Y: f32[M,8]) grid(M) threads(128) {
    let x = load(X[block.x,_]);
    let total = reduce_sum(x);
    if total > 0 { Y[block.x,_] = x * W / total; }
}
