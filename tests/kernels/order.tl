// Orders that are easy to get wrong.

// The loop's last iteration writes what is read after it, though no earlier iteration does.
kernel after_last_iteration(X: s32[64], out Y: s32[32]) grid(1) threads(64) {
    shared s: s32[32] = 0;
    for i in 0..1 { copy(tile(X, 64, 0), tile(s, 64, i)); }
    copy(s[31 - arange(32)], Y);
}

// A division that leaves a branch is first needed by that branch's condition.
kernel division_in_condition(out Y: s32[N], d: s32) grid(N) threads(32) {
    if block.x / d % 2 == 1 { Y[block.x] = s32(block.x / d); } else { Y[block.x] = -1; }
}

// Each warp scans its own runs, and the first has nothing before it.
kernel scan_across_warps(X: f32[2,2048], I: s32[2048], out Y: f32[2,2048], out J: s32[2048]) grid(1) threads(256) {
    copy(scan_max(load(X), 1), Y);
    let sums = scan_sum(load(I), 0);
    copy(sums - sums[2047], J);
}

// With no shared tile of its own, a loop with stages gets one for each load.
kernel implied_rings(A: f16[32,K], B: f16[32,K], out C: f32[32,32]) grid(1) threads(64) {
    reg acc: f32[32,32] = 0;
    for k in 0..ceil_div(K,32) stages(3) { mma(acc, tile(A, (32,32), (0,k)), -tile(B, (32,32), (0,k))); }
    copy(acc, C);
}

check after_last_iteration() { Y[i] = X[31 - i]; }
check division_in_condition(N=9, d=2) { Y[i] = where(i / d % 2 == 1, i / d, -1); }
check scan_across_warps() {
    X[i,j] = -abs(X[i,j]);
    Y[i,j] = max(k in 0..j + 1, X[i,k]);
    J[j] = -sum(k in j + 1..2048, I[k]);
}
check implied_rings(K=136) { C[m,n] = -sum(k, A[m,k] * B[n,k]); }

// A role that skips must let go of the stage that its last product holds, or the ring cannot come round.
kernel skip_after_product(A: f16[64,48], out C: f32[64,64]) grid(1) {
    pipe p[2] { a: f16[64,16]; }
    role math warps(4) {
        reg acc: f32[64,64] = 0;
        take p { mma(acc, a, a) with wgmma.m64n64k16.f32.f16.f16; }
        skip p;
        take p { mma(acc, a, a) with wgmma.m64n64k16.f32.f16.f16; }
        copy(acc, C);
    }
    role load warps(1) {
        for k in 0..3 { put p { copy(tile(A, (64,16), (0,k)), a); } }
    }
}
check skip_after_product() { C[m,n] = sum(k, where(k / 16 == 1, 0, A[m,k] * A[n,k])); }

// Atomics on different types do not commute.
kernel mixed_atomics(inout Y: s32[64]) grid(1) threads(64) {
    atomic_max(Y, 5);
    atomic_max(compose(bitcast(Y, u32), 64:1)[63 - arange(64)], u32(7));
}
check mixed_atomics() { Y[i] = max(Y[i], 7); }

// The index must not wrap round.
kernel huge_step(st: s64, X: s32[64], out Y: s64[2]) grid(1) threads(32) {
    reg c: s64 = 0;
    for i in 5..15 step(st) { c += 1; }
    Y[0] = c;
    reg e: s64 = 0;
    for i in 0..3 step(st) stages(3) { shared a: s32[16]; copy(tile(X,16,i), a); e += s64(reduce_sum(a)); }
    Y[1] = e;
}
check huge_step(st=9223372036854775807) { X[i] = i; Y[i] = where(i==0,1,120); }

// Only one block of the cluster copies, so it cannot share the work.
kernel lone_copy(A: f32[64,64], out Y: f32[2,64,64]) grid(2) cluster(2) threads(32) {
    pipe p[2] { a: f32[64,64]; }
    put p { if block.x == 0 { copy(A, a); } }
    take p { if block.x == 0 { Y[0,_,_] = load(a); } else { Y[1,_,_] = 0; } }
}
check lone_copy() { Y[b,i,j] = where(b == 0, A[i,j], 0); }

// A take with no wgmma must still gather its lanes before one releases the stage.
kernel idle_take(A: f16[64,K], n: s32, out C: f32[64,64]) grid(1) {
    pipe p[1] { a: f16[64,64]; }
    role m warps(4) { reg acc: f32[64,64] = 0; for k in 0..4 { if k >= n { take p { mma(acc,a,a); } } else { take p { acc = 0; } } } C = acc; }
    role l warps(1) { for k in 0..4 { put p { copy(tile(A,(64,64),(0,k)), a); } } }
}
check idle_take(K=256, n=2) { C[m,j] = sum(k in 128..256, A[m,k]*A[j,k]); }
