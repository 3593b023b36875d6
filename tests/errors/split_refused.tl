// test: --arch sm_90
kernel scanned(X: f32[512], out Y: f32[512]) grid(1) schedule(split=2) { //~ ERROR scans along
    Y = scan_sum(X, 0);
}
kernel halved(X: f32[N], out Y: f32[1]) grid(1) schedule(split=2) { //~ ERROR no loop carries only sums
    reg mean: f32 = 0;
    for i in 0..N { mean = mean / 2 + X[i]; }
    Y[0] = mean;
}
kernel shifted(inout X: f32[513]) grid(1) schedule(split=2) { //~ ERROR from different blocks
    X[1..513] = X[0..512] + 1;
}
kernel ticket(X: f32[512], inout next: s32[1], out Y: f32[4,512]) grid(4) schedule(split=2) { //~ ERROR an atomic
    Y[atomic_add(next[0], 1),_] = X * 2;
}
kernel large(X: f32[N,128,256], out Y: f32[128,256]) grid(1) threads(256) schedule(split=3) { //~ ERROR would exchange
    reg acc: f32[128,256] = 0;
    for i in 0..N { acc += X[i,_,_]; }
    Y = acc;
}
