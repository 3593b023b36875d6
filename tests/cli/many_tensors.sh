# Tensor maps take only the room that a kernel's other parameters leave.
set -e
{
    printf 'kernel many(X: f32[8,32]'
    for i in $(seq 60); do printf ', out Y%d: f32[M%d,N%d]' "$i" "$i" "$i"; done
    echo ') grid(1) threads(32) { shared s: f32[8,32] = X;'
    for i in $(seq 60); do echo "copy(s, tile(Y$i, (8,32), (0,0)));"; done
    echo '}'
} >"$SCRATCH/many.tl"
"$TLC" "$SCRATCH/many.tl" --arch sm_90 -o "$SCRATCH/many.ptx"
grep -q 'cp.async.bulk.tensor' "$SCRATCH/many.ptx"
