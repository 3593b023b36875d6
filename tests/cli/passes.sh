# Every pass has a test under tests/passes, and --dump takes the options of a compile.
set -eu
for pass in $("$TLC" --passes); do
    [ -e "tests/passes/$pass.tl" ] || { echo "the pass $pass needs a test, tests/passes/$pass.tl"; exit 1; }
done

refuses() { # STATUS MESSAGE OPTION...
    local status=0
    "$TLC" tests/passes/copies.tl "${@:3}" 2>"$SCRATCH/stderr" || status=$?
    [ $status = "$1" ]
    grep -qF -- "$2" "$SCRATCH/stderr"
}
refuses 1 "there is no pass 'barrier'" --dump=barrier
refuses 1 'the target native needs a GPU' --dump --arch native
refuses 2 '--general goes with --dump' --general

dump() {
    "$TLC" tests/passes/pipeline.pipe.tl --dump=barriers "$@"
}
on_card() { # CAPABILITY COMMAND...
    (unset CUDA_VISIBLE_DEVICES && MOCK_CAPABILITY=$1 LD_LIBRARY_PATH=$BUILD/mock "${@:2}")
}
dump --arch sm_80 >"$SCRATCH/ampere"
dump --arch sm_90a >"$SCRATCH/hopper"
grep -q wgmma "$SCRATCH/hopper"
on_card 90 dump --arch native | cmp - "$SCRATCH/hopper"
on_card 90 dump --arch portable | cmp - "$SCRATCH/ampere"
on_card 90 dump | cmp - "$SCRATCH/ampere"

# A kernel that relies on no alignment has one entry, which is the general one.
echo 'kernel k(out Y: f32[1]) grid(1) threads(32) { Y = 1; }' >"$SCRATCH/one.tl"
"$TLC" "$SCRATCH/one.tl" --dump=copies >"$SCRATCH/only"
"$TLC" "$SCRATCH/one.tl" --dump=copies --general | cmp - "$SCRATCH/only"
