# The schedules that the compiler weighs, tries and keeps besides the first do not count toward its limit on memory.
set -e
{
    echo 'const BM = tune(64, 128, 192, 256); const BN = tune(32, 64, 96, 128, 160, 192, 224, 256);'
    for number in $(seq 7); do
        echo "kernel gemm$number(A: bf16[M,K], B: bf16[N,K], out C: bf16[M,N]) grid(ceil_div(M,BM), ceil_div(N,BN)) {
            reg acc: f32[BM,BN] = 0;
            for k in 0..ceil_div(K,64) { mma(acc, tile(A, (BM,64), (block.x,k)), tile(B, (BN,64), (block.y,k))); }
            copy(bf16(acc), tile(C, (BM,BN), (block.x,block.y)));
        }"
    done
} >"$SCRATCH/many.tl"
"$TLC" --arch sm_90a "$SCRATCH/many.tl" -o "$SCRATCH/many.ptx"
test "$(grep -c '^// *entry gemm7[$ ]' "$SCRATCH/many.ptx")" = "$(grep -c '^// *entry gemm1[$ ]' "$SCRATCH/many.ptx")"
