# What the owner of a Blackwell card sees, on the mock driver: the note about --arch, and the report.
# slow
set -euo pipefail
small=(-D BM=128 -D BN=128)
notes() { # CAPABILITY WORD...
    LD_LIBRARY_PATH=$BUILD/mock MOCK_CAPABILITY=$1 "$TLRUN" "${@:2}" >/dev/null 2>"$SCRATCH/stderr" ||
        { echo failed; cat "$SCRATCH/stderr"; }
    sed -En 's/^tlrun: note: compiled with --arch (\w+),.*/\1/p' "$SCRATCH/stderr"
}
product=(examples/matmul.tl "${small[@]}" T=f16 M=8 N=8 K=8)
for capability in 100 103 120 121; do
    [ "$(notes $capability "${product[@]}" --bench)" = "sm_${capability}a" ]
done
[ "$(notes 120 "${product[@]}" --check)" = sm_120a ]
[ "$(notes 100 "${product[@]}" --check --arch native)" = sm_100a ]
[ -z "$(notes 120 "${product[@]}" --check --arch sm_120a)" ]
[ -z "$(notes 100 "${product[@]}" --check --device cpu)" ]
[ -z "$(notes 110 "${product[@]}" --check)" ]
[ -z "$(notes 90 "${product[@]}" --check)" ]
[ -z "$(notes 120 examples/vector_add.tl N=8 --bench)" ]
echo "import \"$PWD/examples/matmul.tl\";
      program p(A: f16[8,8], out C: f16[8,8]) { gemm(A, A, C, BM=128, BN=128); }" >"$SCRATCH/program.tl"
[ "$(notes 120 "$SCRATCH/program.tl" --bench)" = sm_120a ]
for arch in portable sm_120a; do "$TLC" examples/matmul.tl "${small[@]}" -D T=f16 --arch $arch -o "$SCRATCH/$arch.ptx"; done
[ "$(notes 120 "$SCRATCH/portable.ptx" M=8 N=8 K=8 --bench)" = sm_120a ]
[ -z "$(notes 120 "$SCRATCH/sm_120a.ptx" M=8 N=8 K=8 --bench)" ]

report() { ON_MOCK=1 MOCK_CAPABILITY=$1 tests/gpu/card-report "$2" | tee "$SCRATCH/report"; }
report 121 'atoms sm_|check.*/(vector_add|gemm_sm90).tl|bench.*BLOCK=16'
grep -Eq '^ok +atoms sm_121a: [1-9][0-9]* passed, 0 failed' "$SCRATCH/report"
grep -Eq '^skipped check default examples/gemm_sm90.tl' "$SCRATCH/report"
grep -Eq '^ok +bench sm_121a .* median .*microscale' "$SCRATCH/report"
grep -qx '5 passed, 0 failed, 2 skipped' "$SCRATCH/report"
report 100 'bench sm_100a.*/matmul.tl'
grep -qx '1 passed, 0 failed, 0 skipped' "$SCRATCH/report"

# Too old a driver fails each step, and the report still ends.
if MOCK_VERSION=12000 report 120 'check sm_120a.*/(vector_add|transpose).tl'; then exit 1; fi
grep -qx '0 passed, 2 failed, 0 skipped' "$SCRATCH/report"
