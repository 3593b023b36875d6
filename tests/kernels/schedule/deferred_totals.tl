// Reductions into running totals leave their loop, but not one whose total or whose result the loop also reads.
// test: -D schedule.totals=false
// test: -D schedule.totals=true -D schedule.pack=2
kernel totals(X: f32[M,N], out Y: f32[M,6]) grid(M) threads(64) {
    reg sum: f32 = 3;
    reg most: f32 = 0.5;
    reg count: s32 = 0;
    for i in 0..ceil_div(N,200) {
        let x = load(tile(X[block.x,_], 200, i));
        sum += reduce_sum(x * x);
        most = max(reduce_max(reshape(x, (20,10))), most);
        count += reduce_sum(x > 0);
    }
    reg faded: f32[1] = 8;
    reg seen: f32 = 0;
    reg chained: f32 = 0;
    for i in 0..2 {
        let x = load(tile(X[block.x,_], 100, i));
        faded = 0.5 * faded + reduce_sum(x, 0);
        seen += reduce_sum(x);
        chained += seen;
    }
    Y[block.x,0] = sum;
    Y[block.x,1] = most;
    Y[block.x,2] = f32(count);
    Y[block.x,3..4] = faded;
    Y[block.x,4] = seen;
    Y[block.x,5] = chained;
}
check totals(M=3, N=530) {
    let a[m] = sum(n in 0..100, X[m,n]);
    let b[m] = sum(n in 100..200, X[m,n]);
    Y[m,j] = where(j == 0, 3 + sum(n, X[m,n] * X[m,n]), where(j == 1, max(0.5, max(n, X[m,n])),
             where(j == 2, sum(n, where(X[m,n] > 0, 1, 0)), where(j == 3, 2 + a[m] / 2 + b[m],
             where(j == 4, a[m] + b[m], 2 * a[m] + b[m])))));
}
