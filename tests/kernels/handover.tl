// Pipes order what roles do in global memory, and rings keep their memory while they fill.
// test: --arch sm_90a

// A cp.async is still reading what the taker overwrites.
kernel read_in_flight(inout W: f32[512], out Y: f32[512]) grid(1) {
    pipe p[1] { }
    role r warps(4) { shared t: f32[512]; copy(W, t); put p { } Y = t * 2; }
    role w warps(1) { take p { W = 1; } }
}
check read_in_flight() { W[j] = 1; Y[j] = 2*W[j]; }

// One thread issues the put, but every warp has read.
kernel read_by_all(X: f32[8,64], inout W: f32[128], out Y: f32[128]) grid(1) {
    pipe p[1] { a: f32[8,64]; }
    role r warps(4) { shared t: f32[128]; t = W * 2; put p { copy(X, a); } }
    role w warps(1) { take p { W = broadcast(a[0,0], (128,)); Y = 0; } }
}
check read_by_all() { W[j] = X[0,0]; Y[j] = 0; }

// A reduction runs ahead with the copies.
kernel buffer_beside_ring(A: f16[64,K], B: f16[64,K], I: s32[8,128], out C: f32[64,64]) grid(1) threads(128) {
    reg acc: f32[64,64] = 0;
    for k in 0..4 stages(3) {
        shared a: f16[64,64]; shared b: f16[64,64];
        let j = reduce_max(I[k,_]);
        copy(tile(A,(64,64),(0,j)), a);
        copy(tile(B,(64,64),(0,j)), b);
        mma(acc, a, b);
    }
    C = acc;
}
check buffer_beside_ring(K=256) { I[k,t] = k % 4; C[m,n] = sum(k, A[m,k]*B[n,k]); }

// The block outlasts a load that nobody takes.
kernel untaken(A: f16[64,256], out C: f32[2,64,64]) grid(2) {
    pipe p[2] { a: f16[64,64]; }
    role m warps(4) { reg acc: f32[64,64] = 0; for k in 0..2 { take p { mma(acc,a,a); } } C[block.x,_,_] = acc; }
    role l warps(1) { for k in 0..4 { put p { copy(tile(A,(64,64),(0,k)), a); } } }
}
check untaken() { C[b,m,n] = sum(k in 0..128, A[m,k]*A[n,k]); }
