// The shared tile becomes a ring of three stages, and its copy runs two iterations ahead.
kernel k(X: f32[8,128], out Y: f32[8,128]) grid(1) threads(32) {
    for i in 0..8 stages(3) {
        shared s: f32[128] = X[i,_];
        Y[i,_] = s;
    }
}
