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
grep -q '^// *entry gemm1[$ ]' "$SCRATCH/many.ptx"
test "$(grep -c '^// *entry gemm7[$ ]' "$SCRATCH/many.ptx")" = "$(grep -c '^// *entry gemm1[$ ]' "$SCRATCH/many.ptx")"

# Each scaled product becomes a hundred statements where it is decoded in software. Neither the search for a better order
# of them, nor explain's search for each rewrite that was left out, may use up the limit.
cat >"$SCRATCH/long.tl" <<'EOF'
kernel k(A: e2m1[M,K], B: e2m1[3,N,L], C: e2m1[N,J]) grid(1, 1) {
    reg first: f32[16,128] = 0;
    reg second: f32[16,128] = 1;
    for k in 0..4 {
        reg chosen: s64[1] = 0;
        let b = tile(B[chosen[0],_,_], (128,192), (0,0));
        mma(first, tile(A, (16,192), (0,0)), b, scale_a=1, scale_b=e8m0(coord((128,6), 0)));
        shared c: e2m1[128,192] = tile(C, (128,192), (0,0));
        mma(second, tile(A, (16,192), (0,0)), c, scale_a=1, scale_b=e8m0(coord((128,6), 0)));
    }
}
EOF
"$TLC" explain --arch sm_120a "$SCRATCH/long.tl" | grep 'overlap.*: no loop ends'
sed -i 's/grid(1, 1)/& schedule(overlap=true)/' "$SCRATCH/long.tl"
"$TLC" --arch sm_120a "$SCRATCH/long.tl" 2>&1 | grep 'overlap cannot be true here'

# The search for a schedule that obeys an impossible pin is the longest of all.
cat >"$SCRATCH/jammed.tl" <<'EOF'
kernel k(A: e2m1[L,M,K], B: e2m1[N,K], C: e2m1[L,N,K]) grid(3, ceil_div(N,16), L) schedule(jam=4, overlap=true) {
    reg first: f32[128,16] = 0;
    reg second: f32[128,16] = 0;
    for k in 0..ceil_div(K,256) {
        let a = tile(A[block.z,_,_], (128,256), (block.x,k));
        let rows = e8m0(coord((128,8), 0));
        let columns = e8m0(coord((16,8), 0));
        mma(first, a, tile(B, (16,256), (block.y,k)), scale_a=rows, scale_b=columns);
        mma(second, a, tile(C[block.z,_,_], (16,256), (0,k)), scale_a=rows, scale_b=columns);
    }
}
EOF
"$TLC" --arch sm_120a "$SCRATCH/jammed.tl" 2>&1 | grep 'overlap cannot be true here'
