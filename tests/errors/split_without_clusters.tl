// test: --arch sm_80
kernel k(X: f32[512], out Y: f32[512]) grid(1) schedule(split=2) { //~ ERROR needs sm_90
    Y = X * 2;
}
