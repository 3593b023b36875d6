// Empty tensors: a product over K = 0 is zero, reads give the fill, and a loop of no iterations leaves its stages alone.
// test: --arch sm_90a
// test: --arch sm_75
kernel product(A: f16[M,K], B: f16[N,K], out C: f32[M,N]) grid(ceil_div(M,64), ceil_div(N,32)) threads(128) {
    reg acc: f32[64,32] = 0;
    for k in 0..ceil_div(K,32) stages(3) {
        shared a: f16[64,32];
        shared b: f16[32,32];
        copy(tile(A, (64,32), (block.x,k)), a);
        copy(tile(B, (32,32), (block.y,k)), b);
        mma(acc, a, b);
    }
    copy(acc, tile(C, (64,32), (block.x,block.y)));
}

// One block runs whatever the extents, and copies to and from tensors that have no memory.
kernel always_launched(X: f16[M,N], out copied: f16[M,N], out zeros: f16[8,64], out filled: f16[8,64]) grid(1) threads(64) {
    for i in 0..1 stages(2) {
        shared x: f16[8,64];
        copy(tile(X, (8,64), (i,0)), x);
        copy(x, tile(copied, (8,64), (i,0)));
        copy(x, zeros);
    }
    filled = tile(fill(X, 2), (8,64), (0,0));
}

kernel empty_range(X: s32[16], inout Y: s32[16], out total: s32[1], first: s32, end: s32) grid(1) threads(32) {
    tile(Y[first..end], 16, 0) = X;
    total[0] = reduce_sum(tile(X[first..end], 16, 0));
    for i in first..end { total[0] += 1; }
}

check product(M=70, N=40, K=0) { C[m,n] = 0; }
check product(M=0, N=40, K=16) { C[m,n] = 0; }
check product(M=5, N=0, K=0) { C[m,n] = 0; }
check product(M=5, N=3, K=8) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
check always_launched(M=0, N=64) { copied[i,j] = 0; zeros[i,j] = 0; filled[i,j] = 2; }
check always_launched(M=8, N=0) { copied[i,j] = 0; zeros[i,j] = 0; filled[i,j] = 2; }
check empty_range(first=4, end=4) { Y[i] += 0; total[z] = 0; }
check empty_range(first=9, end=2) { Y[i] += 0; total[z] = 0; }
