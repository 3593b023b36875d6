# With only its tiled_mma changed to wgmma, the first GEMM takes TMA and mbarriers, and is right.
set -eu
options=(examples/gemm.tl -D BM=128 -D BN=64 -D WM=8 -D WN=1 -D 'MMA=tiled_mma(wgmma.m64n64k16.f32.f16.f16, (2,1,1))')
"$TLC" "${options[@]}" | sed '/^.visible .entry gemm\$general/,$d' >"$SCRATCH/aligned.ptx"
for text in 'target sm_90a' wgmma.mma_async 'cp.async.bulk.tensor.*mbarrier' mbarrier.try_wait; do
    grep -q "$text" "$SCRATCH/aligned.ptx" || { echo "the aligned entry has no $text"; exit 1; }
done
if grep -E 'cp\.async\.c[ag]|ld\.global|ldmatrix' "$SCRATCH/aligned.ptx"; then exit 1; fi
"$TLRUN" "${options[@]}" --check --device cpu
