# Awkward shapes keep the tensor cores, whole vectors and all their threads.
set -euo pipefail

# Leaves what `explain` says of the entries for aligned arguments in $SCRATCH/report.
explain() { "$TLC" explain "$@" | sed '/^entry .*general/,/^kernel/{/^kernel/!d}' >"$SCRATCH/report"; }
says() { grep -Eq "$1" "$SCRATCH/report" || { echo "missing: $1"; return 1; }; }
lacks() { ! grep -E "$1" "$SCRATCH/report"; }

for size in 30 56 72 100; do
    explain examples/attention_plain.tl -D D=$size -D BM=64 -D BN=64 --arch sm_90a
    says 'reads K: .* tma'
    says 'reads V: .* tma'
    lacks 'multiplies: .* (mma|fma)\.|no swizzle|no atom fits'
done

for arch in sm_75 sm_80 sm_90a; do
    explain tests/kernels/padded_products.tl --arch $arch
    lacks 'no atom fits|dp4a|× fma'
    says 'acc is padded to 16×40'
    explain tests/kernels/transposed_bytes.tl --arch $arch
    says 'ldmatrix\.x[24]\.trans'
    lacks 'vector\.b8|trans; .* [1-9][0-9]* bank conflicts'
done
lacks '× mma\.'

cat >"$SCRATCH/groups.tl" <<'END'
const GROUP;  const COUNT;  const THREADS;
kernel groups(X: bf16[M,GROUP * COUNT], out S: f32[M,COUNT]) grid(M) threads(THREADS) {
    S[block.x,_] = reshape(reduce_max(reshape(f32(X[block.x,_]), (GROUP,COUNT)), 0), COUNT);
}
END
while read -r group count threads; do
    explain "$SCRATCH/groups.tl" -D GROUP="$group" -D COUNT="$count" -D THREADS="$threads"
    says "reads X: .*vector.b128; $((group * count / 16)) sectors"
    lacks 'a change of layout'
done <<'END'
128 56 512
128 56 384
64 45 256
96 64 128
END

cat >"$SCRATCH/others.tl" <<'END'
kernel equal_extents(X: f32[4,197], out Y: f32[4,197], Z: f32[197], out W: f32[197]) threads(128) {
    Y = load(X) * 2;
    let z @ (1,197):(0,1) = load(Z);
    W = z;
}
kernel few_sums(A: f16[16,K], B: f16[8,K], out C: f32[16,8]) threads(128) {
    reg acc: f32[16,8] = 0;
    for k in 0..ceil_div(K,64) { mma(acc, tile(A, (16,64), (0,k)), tile(B, (8,64), (0,k))); }
    C = acc;
}
END
explain "$SCRATCH/others.tl"
says 'reads X: 7 × '
says 'tiled_mma\(mma.m16n8k16[.a-z0-9]*,\(1,1,4\)\)'

explain tests/kernels/batched_products.tl
says 'takes 4 batches, 4 side by side'

# Rows of 60 bytes are realigned, or else loaded by words.
"$TLC" examples/attention_plain.tl -D D=30 -D BM=64 -D BN=64 --arch sm_90a >"$SCRATCH/report"
says 'detour attention.aligned.K when'
says 'cp\.async\.ca.*, 4'

# A loop with few blocks keeps loads in flight, even if it pins its threads.
explain bench/kernels/products.tl --arch sm_90a G=1 M=14336 N=8192 K=8192
says 'schedule\(threads=256, blocks_per_sm=1, stages=4, place=true\)'

# A vector of any length runs in the aligned entry, unless a matrix has that length too.
explain examples/dropout.tl --arch sm_90a N=1000001
says '^At N=1000001, entry dropout(\$[0-9]+)? runs'
says 'whole and aligned, reads X: [0-9]+ × vector.b128'
explain examples/column_sum.tl --arch sm_90a M=4096 N=4096
lacks 'whole and aligned, writes Y'

# A pin is obeyed, even where it rules out other rewrites.
explain tests/kernels/schedule/failed_choices.tl --arch sm_90a
says '^schedule\(.*order=2'
