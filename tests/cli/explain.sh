# tlc explain: what it says, where --pinned puts pins, and that its traffic is the simulator's.
set -eEuo pipefail
trap 'echo "line $LINENO failed"' ERR

says() { # FILE [OPTION]..., and on the standard input the texts that must appear
    "$TLC" explain "$@" >"$SCRATCH/report"
    while read -r text; do grep -qF -- "$text" "$SCRATCH/report" || { echo "missing: $text"; return 1; }; done
}

cat >"$SCRATCH/gemm.tl" <<'END'
kernel gemm(A: f16[M,K], B: f16[N,K], out C: f32[M,N]) grid(ceil_div(M,64), ceil_div(N,64)) threads(128) {
    reg acc: f32[64,64] = 0;
    for k in 0..ceil_div(K,64) stages(3) {
        shared a: f16[64,64];
        shared b: f16[64,64];
        copy(tile(A, (64,64), (block.x,k)), a);
        copy(tile(B, (64,64), (block.y,k)), b);
        mma(acc, a, b);
    }
    copy(acc, tile(C, (64,64), (block.x,block.y)));
}
END
says "$SCRATCH/gemm.tl" <<'END'
entry gemm, for aligned A, B, C
acc @ tiled_mma(mma.m16n8k16.f32.f16.f16.f32,(2,2,1)).C; 32 values in each thread
a @ compose(swizzle(3,3,3),(64,64):(64,1)); 3 stages of 8192 bytes at 0
with tiled_copy(cp.async.b128,(16,8):(8,1),(1,8))
reads A: 4 × cp.async.b128; 256 sectors, 100% used
each iteration: wait for all cp.async groups but 1, barrier
reads a, for fragments: 8 × ldmatrix.x4; 32 requests, 0 bank conflicts
multiplies: 32 × mma.m16n8k16.f32.f16.f16.f32
writes C, for whole lines: 8 × vector.b128
shared memory: 49152 bytes
entry gemm$general
vector.b16 (no wider: it may be misaligned)
END
cat >"$SCRATCH/guarded.tl" <<'END'
kernel guarded(X: f32[32,64], out Y: f32[M,64]) grid(1) threads(128) {
    shared s: f32[32,64] = X;
    for k in -2..9 {
        if k >= 0 && k < 4 { copy(s, tile(tile(Y, (128,64), (0,0)), (32,64), (k,0))); }
    }
}
END
says "$SCRATCH/guarded.tl" --arch sm_90a <<<'writes Y: 2 × tma'
if grep 'inside the view' "$SCRATCH/report"; then false; fi
says "$SCRATCH/gemm.tl" --arch sm_90a -D schedule.multicast=1 -D schedule.jam=1 <<'END'
with tma
reads A: 1 × tma, in boxes of 64×64
reads b by descriptor: K-major, 128-byte swizzle
multiplies: 4 × wgmma.m64n64k16.f32.f16.f16
a pipe on 6 mbarriers, put by one thread
END

says tests/kernels/padded_tiles.tl <<'END'
copies as 48×48, with a mask
x is padded to 4×224; 7 values in each thread
top is padded to 1×240; 10 values in each thread
END
says tests/kernels/vectored.tl <<<"where a thread's vectors are whole and aligned, reads X: 2 × vector.b128"
says tests/kernels/carried_product.tl --arch sm_90a -D schedule.place=0 -D schedule.roles=0 <<'END'
not wgmma, for operand B
first: wait for wgmma, release a stage of stages (line 13 writes state)
END
cat >"$SCRATCH/in_place.tl" <<'END'
kernel relu(inout X: f32[N]) grid(ceil_div(N,1024)) threads(256) { let x = tile(X, 1024, block.x); x = max(x, 0); }
kernel count(X: u8[1024], inout H: s32[256]) grid(1) threads(128) { atomic_add(H[load(X)], 1); }
END
says "$SCRATCH/in_place.tl" <<<'reads X: 1 × vector.b64'
if grep barrier "$SCRATCH/report"; then false; fi

cat >"$SCRATCH/small.tl" <<'END'
fn stage(X) { shared s: f32[size(X)] = X; return load(s); }
kernel k(X: f32[8,128], out Y: f32[8,1], out Z: f32[64], out W: f32[8,128]) threads(128) {
    let x @ (128,8):(8,1) = X;
    copy(reduce_sum(x, 1), Y);
    let y @ ((2,16,2,2),8):((128,8,256,512),1) = x;
    copy(stage(X[0,0..64]), Z);
    copy(stage(X[0,0..32]), Z[0..32]);
    shared padded: f32[8,128] @ (8,128):(129,1) = y;
    copy(padded, W);
}
END
says "$SCRATCH/small.tl" --arch sm_90 <<'END'
reduces 32 lanes by shuffles
for a reduction across warps
changes the layout of x by shuffles
not tma: the shared tile's dense parts
first: barrier (line 8 writes padded)
END
# The two calls of `stage` need different layouts, so it gets no pin.
says "$SCRATCH/small.tl" --pinned <<'END'
{ shared s: f32[size(X)] = X;
copy(padded, W) with tiled_copy
END

# Each kernel here runs one block through each of its lines once.
as_simulated() { # CONFLICTS SIZES FILE [OPTION]...
    "$TLC" explain "${@:3}" | sed '/^$/q' | awk '
        /^ *[0-9]+: / { line = $1 + 0 }
        / bank conflicts?$/ { requests[line] += $(NF - 4); conflicts[line] += $(NF - 2) }
        END { for (line in requests) print line, requests[line], conflicts[line] }' | sort -n >"$SCRATCH/predicted"
    # shellcheck disable=SC2086
    "$TLRUN" "${@:3}" --conflicts $2 2>/dev/null | awk -F '[: ]+' '/requests/ { print $2, $3, $6 }' | sort -n |
        diff "$SCRATCH/predicted" -
    [ "$(awk '{ sum += $3 } END { print sum }' "$SCRATCH/predicted")" = "$1" ] || { cat "$SCRATCH/predicted"; false; }
}
columns() { # CONFLICTS TYPE LAYOUT [SPREAD]
    as_simulated "$1" B=1 tests/kernels/bank_conflicts.tl -D "T=$2" -D "LAYOUT=$3" ${4:+-D "SPREAD=$4"}
}
columns 992 f32 '(32,32):(32,1)'
columns 0 f32 '(32,32):(33,1)'
columns 32 f32 '(32,32):(34,1)'
columns 0 f32 'compose(swizzle(5,0,5),(32,32):(32,1))'
columns 960 f64 '(32,32):(32,1)'
columns 224 u8 '(32,32):(32,1)' 'tiled_copy(auto,(4,32):(32,1),(1,1))'
columns 224 f32 '(32,32):(32,1)' 'tiled_copy(auto,(32,4),(1,4))'
as_simulated 0 'M=16 N=16 K=16' examples/layouts/swizzle.tl -D schedule.stages=1
as_simulated 8 'M=16 N=16 K=16' examples/layouts/swizzle.tl -D schedule.stages=1 -D SWIZZLED=0
sed -i 's/ stages(3)/ stages(1)/' "$SCRATCH/gemm.tl"
as_simulated 0 'M=64 N=64 K=64' "$SCRATCH/gemm.tl"
sed -i 's/shared a: f16\[64,64\]/& @ (64,64):(64,1)/' "$SCRATCH/gemm.tl"
as_simulated 896 'M=64 N=64 K=64' "$SCRATCH/gemm.tl"

# Pins that would move other choices, or that would not compile, are left out.
cat >"$SCRATCH/touchy.tl" <<'END'
kernel moved(X: f32[M,N,K], out Y: f32[64,12,1]) threads(64) {
    shared t: f32[64,12,1] = tile(X, (64,12,1), (0,0,0));
    t = t;
    copy(t, Y);
}
kernel staged(A: f16[64,K], B: f16[64,K], out C: f32[64,64]) threads(128) {
    reg acc: f32[64,64] = 0;
    for k in 0..ceil_div(K,32) stages(3) {
        reg a: f16[64,32];
        copy(tile(A, (64,32), (0,k)), a);
        mma(acc, a, tile(B, (64,32), (0,k)));
    }
    copy(acc, C);
}
END
"$TLC" explain --pinned "$SCRATCH/touchy.tl" -o "$SCRATCH/pinned.tl"
grep -q 'mma(acc.* with tiled_mma' "$SCRATCH/pinned.tl"
code() { "$TLC" "$1" | grep -Ev '^\s*\.(loc|file)\b'; }
cmp <(code "$SCRATCH/touchy.tl") <(code "$SCRATCH/pinned.tl")

# A kernel with many schedules gets a table, and a report on one of them.
cat >"$SCRATCH/open.tl" <<'END'
const BM = tune(64, 128, 256);
const BN = tune(32, 128);
kernel gemm(A: f16[M,K], B: f16[N,K], out C: f32[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
    reg acc: f32[BM,BN] = 0;
    for k in 0..ceil_div(K,64) { mma(acc, tile(A, (BM,64), (block.x,k)), tile(B, (BN,64), (block.y,k))); }
    copy(acc, tile(C, (BM,BN), (block.x,block.y)));
}
END
says "$SCRATCH/open.tl" --arch sm_90a <<'END'
gemm keeps
schedule(threads=
), bound by
registers in each thread
END
[ "$(grep -c '^kernel gemm' "$SCRATCH/report")" = 1 ]
sed -En 's/^  (gemm\S*) .*%, as at /\1 /p' "$SCRATCH/report" >"$SCRATCH/wins"
[ "$(wc -l <"$SCRATCH/wins")" -ge 4 ]
while read -r entry sizes; do
    # shellcheck disable=SC2086
    says "$SCRATCH/open.tl" --arch sm_90a $sizes <<END
At $sizes, entry $entry runs.
entry $entry, for aligned
estimate at $sizes:
END
done <"$SCRATCH/wins"
says "$SCRATCH/open.tl" --arch sm_90a M=9 N=9 K=9 <<<'$general runs.'
says "$SCRATCH/open.tl" BM=128 M=512 N=512 K=512 BN=32 <<<'estimate at M=512 N=512 K=512:'
if grep 'BM=\|BN=' "$SCRATCH/report"; then false; fi

# It says why a rewrite was left out.
says "$SCRATCH/open.tl" --arch sm_75 <<'END'
no split: sm_75 has no clusters
no roles: the target has no pipes
END
says "$SCRATCH/open.tl" --arch sm_90a -D schedule.roles=0 -D schedule.stages=1 <<<'no stages, roles: as pinned'
sed 's/A: f16/inout &/; s/B: f16/inout &/' "$SCRATCH/open.tl" >"$SCRATCH/written.tl"
says "$SCRATCH/written.tl" --arch sm_90a <<'END'
no stages: no loop fills a shared tile from an input
no roles: no shared tile is filled from an input
END
sed 's/for k .*/for r in 0..M { & }/; s/ceil_div(K,64)/& stages(2)/' "$SCRATCH/open.tl" >"$SCRATCH/nested.tl"
says "$SCRATCH/nested.tl" <<<'2 stages of'
if grep '^no stages' "$SCRATCH/report"; then false; fi
says examples/gemm_sm90.tl <<<'runs as written: the kernel has pipes'

refuses() { # TEXT WORD...
    if "$TLC" explain "$SCRATCH/open.tl" "${@:2}" 2>"$SCRATCH/error"; then false; fi
    grep -qF "$1" "$SCRATCH/error"
}
refuses 'needs K' M=8 N=8
refuses 'must be an integer' M=8 N=8 K=8x
refuses 'M is given twice' M=8 N=8 K=8 M=9
refuses 'no kernel has a size' Q=64
refuses 'no entry of gemm would run' M=0 N=8 K=8
refuses "has no kernel 'gem'" -D gem.schedule.split=2

# A kernel whose entry the backend renames is still found by its sizes.
echo 'kernel WARP_SZ(out Y: f32[N]) grid(N) { Y[block.x] = 1; }' >"$SCRATCH/renamed.tl"
"$TLC" explain "$SCRATCH/renamed.tl" N=4 | grep -q 'estimate at N=4'
