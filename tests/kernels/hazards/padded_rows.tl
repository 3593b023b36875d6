// A copy into or out of padded shared rows goes by coordinate, on targets that have bulk copies too.
// test: --arch sm_90a
// test: --arch sm_90a -D PITCH=65
// test: --arch sm_90a -D PITCH=128
const PITCH = 72;

kernel plain(X: f16[M,64], out Y: f16[M,64]) grid(ceil_div(M,16)) threads(64) {
    shared x: f16[16,64] @ (16,64):(PITCH,1);
    copy(tile(X, (16,64), (block.x,0)), x);
    copy(x, tile(Y, (16,64), (block.x,0)));
}

kernel staged(X: f16[M,64], out Y: f16[M,64]) grid(1) threads(64) {
    for i in 0..ceil_div(M,16) stages(2) {
        shared x: f16[16,64] @ (16,64):(PITCH,1);
        copy(tile(X, (16,64), (i,0)), x);
        copy(-x, tile(Y, (16,64), (i,0)));
    }
}

kernel piped(X: f16[M,64], out Y: f16[M,64]) grid(1) {
    pipe rows[2] { x: f16[16,64] @ (16,64):(PITCH,1); }
    role load warps(1) { for i in 0..ceil_div(M,16) { put rows { copy(tile(X, (16,64), (i,0)), x); } } }
    role store warps(2) { for i in 0..ceil_div(M,16) { take rows { copy(x, tile(Y, (16,64), (i,0))); } } }
}

check plain(M=40) { Y[i,j] = X[i,j]; }
check staged(M=70) { Y[i,j] = -X[i,j]; }
check piped(M=70) { Y[i,j] = X[i,j]; }
