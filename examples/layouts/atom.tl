// Is an atom's table right? This multiplies small integers with ATOM, and allows no error.
const ATOM = mma.m16n8k16.f32.f16.f16.f32;

// Scalar atoms and quad pairs are repeated until they fill a warp.
const MMA = tiled_mma(ATOM, if ATOM.threads == 1 { (4,8) } else { if ATOM.threads == 8 { (2,2) } else { (1,1) } });
const M = MMA.M;
const N = MMA.N;
const K = max(2 * MMA.K, 16);
const TA = ATOM.A_type;
const TB = ATOM.B_type;
const TC = ATOM.C_type;

kernel product(A: TA[M,K], B: TB[N,K], out C: TC[M,N]) threads(MMA.threads) {
    shared a: TA[M,K];
    shared b: TB[N,K];
    copy(A, a);
    copy(B, b);
    reg acc: TC[M,N] @ MMA.C = 0;
    mma(acc, a, b) with MMA;
    copy(acc, C);
}

const IS_FLOAT = TC != s32;
const IS_XOR = ATOM.is_xor;

check product() {
    A[m,k] = if IS_FLOAT { round(A[m,k]) } else { A[m,k] };
    B[n,k] = if IS_FLOAT { round(B[n,k]) } else { B[n,k] };
    C[m,n] = sum(k, if IS_XOR { where(A[m,k] != B[n,k], 1, 0) } else { A[m,k] * B[n,k] });
    tolerance(C, 0, 0);
}
