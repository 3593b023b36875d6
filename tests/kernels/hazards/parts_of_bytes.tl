// Neighbouring threads, and neighbouring blocks, write parts of one byte without a race or a lost value.
// test: -D T=u4 -D BLOCK=33
// test: -D T=b1
// test: -D T=b1 -D BLOCK=3
const T = s4;
const BLOCK = 128;

kernel one_each(X: T[128], out Y: T[128]) grid(1) threads(128) {
    shared s: T[128];
    let x @ (128,1):(1,0) = X;
    copy(x, s);
    let y @ ((2,64),1):((64,1),0) = s;
    copy(y, Y);
}

kernel blocks(X: T[N], inout Y: T[N]) grid(ceil_div(N,BLOCK)) threads(128) {
    copy(tile(X[1..N - 2], BLOCK, block.x), tile(Y[1..N - 2], BLOCK, block.x));
}

kernel turned(X: T[16,24], out Y: T[24,16]) grid(1) threads(128) { copy(transpose(X), Y); }

check one_each() { Y[i] = X[i]; }
check blocks(N=136) { Y[i] = if i >= 1 && i < N - 2 { X[i] } else { Y[i] }; }
check turned() { Y[j,i] = X[i,j]; }
