// A block may send another no bytes for a stage, and still gets that block's arrival when the stage is released.
// test: --arch sm_90 -D STAGES=1
// test: --arch sm_120
const STAGES = 2;

// Each block shares one tile along its row and one along its column, and none with the block across from it.
kernel square(A: f16[64,K], B: f16[64,K], out Y: f32[64,64]) grid(2, 2) cluster(2, 2) {
    pipe ab[STAGES] { a: f16[32,32]; b: f16[32,32]; }
    role load warps(1) {
        for k in 0..K / 32 {
            put ab { copy(tile(A, (32,32), (block.x,k)), a); copy(tile(B, (32,32), (block.y,k)), b); }
        }
    }
    role add warps(2) {
        reg total: f32[32,32] = 0;
        for k in 0..K / 32 { take ab { total += f32(a) + f32(b); } }
        tile(Y, (32,32), (block.x,block.y)) = total;
    }
}

// Only the first stage is multicast.
kernel first_only(S: f16[32,32], A: f16[64,K], out Y: f32[64,32]) grid(2) cluster(2) {
    pipe p[STAGES] { a: f16[32,32]; }
    role load warps(1) {
        put p { copy(S, a); }
        for k in 0..K / 32 { put p { copy(tile(A, (32,32), (block.x,k)), a); } }
    }
    role add warps(2) {
        reg total: f32[32,32] = 0;
        for k in 0..K / 32 + 1 { take p { total += a; } }
        tile(Y, (32,32), (block.x,0)) = total;
    }
}

check square(K=192) { Y[i,j] = sum(k in 0..6, A[i, 32 * k + j % 32] + B[j - j % 32 + i % 32, 32 * k + j % 32]); }
check first_only(K=192) { Y[i,j] = S[i % 32,j] + sum(k in 0..6, A[i, 32 * k + j]); }
