# With no options, the README's GEMM is right on this GPU, and on Hopper it runs on wgmma and TMA.
set -euo pipefail
sed -n '/^```tl/,/^```$/{/^```/!p}' README.md >"$SCRATCH/product.tl"
cd "$SCRATCH"
"$TLRUN" product.tl --check 2>&1 | tee checked
grep -q '^device: gpu' checked
grep -q '(sm_90)$' checked || exit 0
"$TLC" product.tl -D T=f16 --arch native -o native.ptx
grep -q wgmma.mma_async native.ptx
grep -q cp.async.bulk.tensor native.ptx
"$TLC" product.tl -D T=f16 -o portable.ptx
"$TLRUN" portable.ptx --bench M=8 N=8 K=8 2>&1 | grep 'leaves the newer tensor cores'
