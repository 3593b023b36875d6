// Each element of an atomic is applied once, even where several threads hold it.
// test: -D T=s64 -D F=f64
// test: -D T=u32 -D F=f16
// test: -D T=u64 -D F=bf16 --arch sm_90
// test: -D F=bf16
// test: -D F=f16 --arch sm_75
const T = s32;
const F = f32;

kernel operators(X: T[B,N], inout Y: T[6,N]) grid(B) threads(64) {
    let x = load(tile(X[block.x,_], 20, 0));
    atomic_add(tile(Y[0,_], 20, 0), x);
    atomic_min(tile(Y[1,_], 20, 0), x);
    atomic_max(tile(Y[2,_], 20, 0), x);
    atomic_and(tile(Y[3,_], 20, 0), ~T(1 << block.x));
    atomic_or(tile(Y[4,_], 20, 0), T(1 << block.x));
    atomic_xor(tile(Y[5,_], 20, 0), T(1 << block.x));
}

kernel float_sums(X: F[B,M,N], inout Y: F[M,N]) grid(B) threads(64) {
    atomic_add(tile(Y, (8,32), (0,0)), tile(X[block.x,_,_], (8,32), (0,0)));
}

kernel histogram(X: s32[N], inout counts: T[10]) grid(ceil_div(N,100)) threads(64) {
    shared local: T[10] = 0;
    atomic_add(local[load(tile(fill(X, -1), 100, block.x))], 1);
    atomic_add(counts, local);
}

// Every block draws one ticket, which all its threads see.
kernel tickets(out Y: s32[B,70], scratch zeroed next: T[1]) grid(B) threads(64) {
    let ticket = atomic_add(next[0], 1);
    Y[s64(ticket),_] = s32(ticket) + s32(arange(70));
}

kernel exchange(X: T[5], inout Y: T[5], out old: T[5,40]) grid(1) threads(64) {
    old = broadcast(reshape(atomic_exchange(Y, X), (5,1)), (5,40));
}

check operators(B=3, N=17) {
    Y[o,i] = where(o == 0, Y[o,i] + sum(b, X[b,i]), where(o == 1, min(Y[o,i], min(b, X[b,i])),
             where(o == 2, max(Y[o,i], max(b, X[b,i])), where(o == 3, Y[o,i] & ~7, where(o == 4, Y[o,i] | 7, Y[o,i] ^ 7)))));
}
check float_sums(B=3, M=7, N=24) {
    X[b,i,j] = round(4 * X[b,i,j]);
    Y[i,j] = round(4 * Y[i,j]);
    Y[i,j] += sum(b, X[b,i,j]);
}
check histogram(N=250) { X in -1..12; counts[i] += sum(n, where(X[n] == i, 1, 0)); }
check tickets(B=5) { Y[b,i] = b + i; }
check exchange() { old[i,j] = Y[i]; Y[i] = X[i]; }
