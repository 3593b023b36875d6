// Y = silu(X × W1ᵀ) * (X × W2ᵀ).
// test: -D T=bf16 --arch sm_90a
const T;
const BM = tune(64, 128, 192, 256);
const BN = tune(32, 64, 96, 128);
const BK = 64;

fn silu(x) = x * sigmoid(x);

kernel swiglu(X: T[M,K], W1: T[N,K], W2: T[N,K], out Y: T[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    reg gate: f32[BM,BN] = 0;
    reg up: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) {
        let x = tile(X, (BM,BK), (block.x,k));
        mma(gate, x, tile(W1, (BN,BK), (block.y,k)));
        mma(up, x, tile(W2, (BN,BK), (block.y,k)));
    }
    copy(T(silu(gate) * up), tile(Y, (BM,BN), (block.x,block.y)));
}

check swiglu(T=bf16, M=300, N=264, K=328) { Y[m,n] = silu(sum(k, X[m,k] * W1[n,k])) * sum(k, X[m,k] * W2[n,k]); }
check swiglu(T=bf16, M=67, N=31, K=5) { Y[m,n] = silu(sum(k, X[m,k] * W1[n,k])) * sum(k, X[m,k] * W2[n,k]); }
check swiglu(T=bf16, M=3, N=40, K=1096) { Y[m,n] = silu(sum(k, X[m,k] * W1[n,k])) * sum(k, X[m,k] * W2[n,k]); }
