# The checkers notice what is missing: a sample of the PTX's barriers, waits, fences and masks, and parts of a GEMM.
set -eu

mutate() { "$BUILD/tests/mutate" "$@" >"$SCRATCH/outcomes"; }
caught() { # PATTERN...: each matches a removal that was caught, and none that passed
    for pattern; do
        grep -Eq "^caught .*$pattern" "$SCRATCH/outcomes" || { echo "nothing was caught for: $pattern"; exit 1; }
        if grep -E "^passed .*$pattern" "$SCRATCH/outcomes"; then exit 1; fi
    done
}
# A loading role also waits at its end, for stages that nobody takes. These kernels take them all.
take_waits() { echo "source line ($(grep -n 'take ' "$1" | cut -d: -f1 | paste -sd '|')),.*_wait"; }

small=(-D BM=32 -D BN=32 -D BK=32 -D WM=2 -D WN=1 -D STAGES=3)
mutate 6 examples/gemm.tl "${small[@]}" M=21 N=24 K=136
caught bar.sync 'wait_group [1-9]' st.global ld.global
mutate 6 examples/vector_add.tl
caught ld.global st.global
mutate 0 tests/kernels/hazards/proxy_fence.tl
caught '(product|store|across_roles), .*fence.proxy' 'store, .*bulk.wait_group'
mutate 8 tests/kernels/hazards/refilled_stage.tl
caught '(staged|piped|indexed), .*bar.sync' "$(take_waits tests/kernels/hazards/refilled_stage.tl)" \
    wgmma.wait_group wgmma.fence fence.mbarrier_init
mutate 8 tests/kernels/hazards/uneven_cluster.tl
caught barrier.cluster "$(take_waits tests/kernels/hazards/uneven_cluster.tl)"
mutate 8 tests/kernels/skipped_stages.tl
caught bar.warp.sync _wait
mutate 0 tests/kernels/program_steps.tl --arch sm_90a
caught {square_and_add,add_up,affine,accumulate}'.*griddepcontrol.wait' 'square_and_add.*ld.global'
cat >"$SCRATCH/scatter.tl" <<'END'
kernel reverse(I: s32[N], X: f32[N], out Y: f32[N]) grid(1) threads(32) { Y[tile(I, 32, 0)] = tile(X, 32, 0); }
check reverse(N=20) { I[i] = N - 1 - i; Y[i] = X[N - 1 - i]; }
END
mutate 0 "$SCRATCH/scatter.tl"
caught st.global

fails_its_check() { # FROM TO [SETTING]...: edits the first GEMM
    sed "s|$1|$2|" examples/gemm.tl >"$SCRATCH/gemm.tl"
    if cmp -s examples/gemm.tl "$SCRATCH/gemm.tl"; then echo "gemm.tl does not hold: $1"; exit 1; fi
    local status=0
    "$TLRUN" "$SCRATCH/gemm.tl" --check --device cpu "${small[@]}" "${@:3}" 2>"$SCRATCH/stderr" || status=$?
    [ $status = 1 ] && grep -q 'C\[[0-9]*, *[0-9]*\]' "$SCRATCH/stderr" || { echo "this passes: $2"; exit 1; }
}
fails_its_check '0\.\.ceil_div(K,BK)' '1..ceil_div(K,BK)' M=40 N=8 K=100
fails_its_check '0\.\.ceil_div(K,BK)' '0..K / BK' M=2 N=2 K=4097
fails_its_check 'mma(acc, a, b) with MMA;' 'if k != 700 { & }' M=2 N=2 K=32768
fails_its_check 'tile(A,' 'tile(A[0..M - 1,_],' M=65 N=8 K=8
fails_its_check 'tile(C,' 'tile(C[0..M - 1,_],' M=65 N=8 K=8
fails_its_check 'tile(B,' 'tile(B[0..N - 1,_],' M=260 N=260 K=160
