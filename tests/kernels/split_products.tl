// Loops of products whose iterations the blocks of a cluster share. The trip counts include some below the number of
// blocks, and some that it does not divide.
// test: -D schedule.split=2 --arch sm_90a
// test: -D schedule.split=3 --arch sm_90a -D BN=96
// test: -D schedule.split=4 --arch sm_90 -D THREADS=256
// test: -D schedule.split=6 --arch sm_90a -D BN=96 -D THREADS=256
// test: -D schedule.split=8 --arch sm_90a -D BM=16 -D schedule.swap=true
// test: -D schedule.split=5 --arch sm_120 -D BM=32 -D BN=32
const BM = 64;
const BN = 64;
const BK = 32;
const THREADS = 128;

fn product(acc, A, B, here) {
    for k in 0..ceil_div(shape(A, 1), BK) stages(2) {
        mma(acc, tile(A, (BM,BK), (here[0],k)), tile(B, (BN,BK), (here[1],k)));
    }
}

// The sum does not start at zero, and what follows is elementwise.
kernel biased(A: bf16[M,K], B: bf16[N,K], bias: bf16[N], out C: bf16[M,N])
    grid(ceil_div(M,BM), ceil_div(N,BN)) threads(THREADS)
{
    reg acc: f32[BM,BN] = 3;
    product(acc, A, B, (block.x, block.y));
    let y = acc + f32(reshape(tile(bias, BN, block.y), (1,BN))) + f32(coord(acc, 1));
    copy(bf16(max(y, 0)), tile(C, (BM,BN), (block.x,block.y)));
}
check biased(M=72, N=104, K=328) { C[m,n] = max(3 + bias[n] + n % BN + sum(k, A[m,k] * B[n,k]), 0); }
check biased(M=3, N=5, K=7) { C[m,n] = max(3 + bias[n] + n % BN + sum(k, A[m,k] * B[n,k]), 0); }

// Two sums, and a grid with no axis to spare.
kernel gated(A: bf16[H,M,K], G: bf16[N,K], U: bf16[N,K], out C: f32[H,M,N])
    grid(ceil_div(M,BM), ceil_div(N,BN), H) threads(THREADS)
{
    reg gate: f32[BM,BN] = 0;
    reg up: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) {
        let a = load(tile(A[block.z,_,_], (BM,BK), (block.x,k)));
        mma(gate, a, tile(G, (BN,BK), (block.y,k)));
        mma(up, a, tile(U, (BN,BK), (block.y,k)));
    }
    copy(sigmoid(gate) * up, tile(C[block.z,_,_], (BM,BN), (block.x,block.y)));
}
check gated(H=2, M=70, N=40, K=136) {
    C[h,m,n] = sigmoid(sum(k, A[h,m,k] * G[n,k])) * sum(k, A[h,m,k] * U[n,k]);
}

// Every block reads what its neighbours later write.
kernel accumulate(A: bf16[M,K], B: bf16[N,K], inout C: f32[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) threads(THREADS) {
    let c = tile(C, (BM,BN), (block.x,block.y));
    reg acc: f32[BM,BN] = c;
    product(acc, A, B, (block.x, block.y));
    c = acc;
}
check accumulate(M=40, N=72, K=200) { C[m,n] += sum(k, A[m,k] * B[n,k]); }

// The exchange runs once for each tile.
kernel repeated(A: bf16[M,K], B: bf16[N,K], out C: f32[M,N]) grid(ceil_div(N,BN)) threads(THREADS) {
    for m in 0..ceil_div(M,BM) {
        reg acc: f32[BM,BN] = 0;
        product(acc, A, B, (m, block.x));
        tile(C, (BM,BN), (m,block.x)) = acc;
    }
}
check repeated(M=3*BM+1, N=40, K=136) { C[m,n] = sum(k, A[m,k] * B[n,k]); }

// A reduction crosses the slices, and the atomic must happen once.
kernel row_maxima(A: bf16[M,K], B: bf16[BN,K], out R: f32[M,1], inout count: s32[1])
    grid(ceil_div(M,BM)) threads(THREADS)
{
    reg acc: f32[BM,BN] = 0;
    product(acc, A, B, (block.x, 0));
    tile(R, (BM,1), (block.x,0)) = reduce_max(acc, 1);
    atomic_add(count[0], 1);
}
check row_maxima(M=70, K=168) {
    R[m,z] = max(n, sum(k, A[m,k] * B[n,k]));
    count[i] += ceil_div(M,BM);
}
