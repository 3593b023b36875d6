// Layouts that disagree meet by shuffles within a warp, and through shared memory across warps.
kernel k(X: f32[64,2], out Y: f32[64,2]) grid(1) threads(64) {
    reg a: f32[64,2] @ (64,2):(1,64) = X;
    reg b: f32[64,2] @ ((2,16,2),2):((16,1,32),64) = a;
    reg c: f32[64,2] @ ((2,32),2):((32,1),64) = b;
    Y = c;
}
