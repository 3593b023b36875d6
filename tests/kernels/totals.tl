// Sums, products and scans of narrow types widen. A float total may still go back to the type of its terms.
// test: --arch sm_75
kernel halves(X: f16[1024], out mean: f32[1], out narrow: f16[1], out running: f32[1024]) grid(1) threads(128) {
    assert type(reduce_sum(X)) == f32 && type(reduce_max(X)) == f16;
    mean[0] = reduce_sum(X) / 1024;
    narrow[0] = reduce_sum(X) / 1024;
    running = scan_sum(X, 0);
}
check halves() {
    X[j] = 70;
    mean[i] = 70;
    narrow[i] = 70;
    running[j] = 70 * (j + 1);
}

fn doubled(x) = x * 2;

kernel rounded_once(X: bf16[4,512], out Y: bf16[5,4,1], n: s32) grid(1) threads(128) {
    let total = reduce_sum(X, 1);
    copy(total, Y[0,_,_]);
    reg sum: bf16[4,1] = 0;
    sum += total;
    Y[1,_,_] = sum;
    Y[2,_,_] = doubled(total) - total;
    Y[3,_,_] = max(total[0,0], reduce_max(total, 0));
    Y[4,_,_] = if n > 0 { reduce_sum(X, 1) } else { 0 };
}
check rounded_once(n=1) {
    X[i,j] = 3;
    Y[r,i,z] = 1536;
}

kernel integers(U: u8[1024], S: s8[1024], W: u16[1024], out Y: s64[7], out A: s32[1], out B: u32[1], out C: f32[1]) grid(1) threads(128) {
    Y[0] = reduce_sum(S);
    Y[1] = reduce_sum(W);
    Y[2] = reduce_sum(U > 0);
    Y[3] = reduce_prod(U[0..4]);
    Y[4] = reduce_sum(U / 2) - reduce_sum(U);
    Y[5] = scan_sum(U > 0, 0)[299];
    Y[6] = reduce_sum(bitcast(U, b1));
    A[0] = reduce_sum(U);
    B[0] = reduce_sum(U);
    C[0] = reduce_sum(U) / f32(1024);
}
check integers() {
    U[j] = 255;
    S[j] = -100;
    W[j] = 60000;
    Y[r] = where(r == 0, -102400, where(r == 1, 61440000, where(r == 2, 1024, where(r == 3, 255 * 255 * 255 * 255,
           where(r == 4, -131072, where(r == 5, 300, 8192))))));
    A[i] = 261120;
    B[i] = 261120;
    C[i] = 255;
}
