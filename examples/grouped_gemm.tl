// Each group of A's rows is multiplied by its own matrix of B. `ends` gives the row at which each group ends.
// test: -D G=5
// test: -D G=64 --arch sm_90a
const G;
const BM = 128;
const BN = tune(128, 256);
const BK = 64;

// Each group starts a new row of tiles. For row m this gives its group, its first row of A, and the group's end.
// Past the last group, all three are 0.
fn locate(ends, m) {
    let (firsts, lasts) = (load(ends[-1..G - 1]), load(ends));
    let counts = ceil_div(max(lasts - firsts, 0), BM);
    let within = m - (scan_sum(counts, 0) - counts);
    let is_it = within >= 0 && within < counts;
    return (pick(is_it, arange(G)), pick(is_it, firsts + within * BM), pick(is_it, lasts));
}
fn pick(is_it, values) = s32(reduce_max(where(is_it, values, 0)));

kernel grouped_gemm(A: bf16[M,K], B: bf16[G,N,K], ends: s32[G], out C: bf16[M,N]) grid(ceil_div(N,BN), M / BM + G) {
    let (g, first, end) = locate(ends, block.y);
    if first >= end { return; }
    reg acc: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,BK) {
        // The next group's rows come along, and give results that are not stored.
        mma(acc, tile(A[first..first + BM,_], (BM,BK), (0,k)), tile(B[g,_,_], (BN,BK), (block.x,k)));
    }
    copy(bf16(acc), tile(C[first..end,_], (BM,BN), (0,block.x)));
}

check grouped_gemm(G=5, M=400, N=512, K=72) {
    ends[g] = min(g * g * g * 11, M);
    C[m,n] = sum(k, A[m,k] * B[sum(g, where(ends[g] <= m, 1, 0)), n, k]);
}
check grouped_gemm(G=35, M=21, N=31, K=5) {
    ends[g] = min(7 * (g / 11), M);
    C[m,n] = sum(k, A[m,k] * B[11 * (m / 7 + 1), n, k]);
}
