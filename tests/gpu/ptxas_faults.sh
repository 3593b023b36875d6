# Says which of the known faults of ptxas this GPU's driver has. Each file of ptxas_faults/ is right as PTX, so the
# simulator gives the values that the GPU owes. A fault fails nothing here, since the compiler does not emit these forms.
set -eu
for file in tests/gpu/ptxas_faults/*.ptx; do
    "$TLRUN" "$file" --device cpu Y="$SCRATCH/right.npy"
    if "$TLRUN" "$file" --device gpu Y="$SCRATCH/found.npy" 2>"$SCRATCH/error"; then
        verdict="absent"
        cmp -s "$SCRATCH/right.npy" "$SCRATCH/found.npy" || verdict="present, with wrong values"
    elif grep -q 'illegal instruction' "$SCRATCH/error"; then
        verdict="present, with an illegal instruction"
    elif grep -Eq 'is too old for the target|runs only on sm_' "$SCRATCH/error"; then
        verdict="not tried, since it needs another GPU"
    else
        cat "$SCRATCH/error"
        exit 1
    fi
    echo "fault of ptxas, $(basename "$file" .ptx): $verdict" >>"$SCRATCH.report"
    # The mock's GPU is the simulator.
    [[ -z ${ON_MOCK:-} || $verdict != present* ]]
done
