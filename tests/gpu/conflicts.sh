# The bank conflicts that `tlc explain` predicts are those that Nsight Compute counts, on a kernel with many and on one
# with none.
set -u
command -v ncu >/dev/null || { echo "needs ncu, from Nsight Compute"; exit 77; }
KERNEL=tests/kernels/bank_conflicts.tl
METRIC=l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op
# The counters also take in a few waits for other users of the banks.
SLACK=16

for layout in '(32,32):(32,1)' '(32,32):(33,1)'; do
    predicted=$("$TLC" explain $KERNEL -D "LAYOUT=$layout" | sed '/^$/q' | grep -Eo '[0-9]+ bank conflict' |
        awk '{ sum += $1 } END { print sum }')
    ncu --clock-control none --launch-count 1 --csv --metrics ${METRIC}_ld.sum,${METRIC}_st.sum \
        "$TLRUN" $KERNEL -D "LAYOUT=$layout" --check --device gpu >"$SCRATCH/profile" 2>&1
    if grep -Eq 'ERR_NVGPUCTRPERM|Failed to initialize the profiler' "$SCRATCH/profile"; then
        echo "ncu cannot read this GPU's counters"
        exit 77
    fi
    measured=$(awk -F '"' -v metric=$METRIC '
        index($0, metric) && $(NF - 1) ~ /^[0-9][0-9,.]*$/ { gsub(",", "", $(NF - 1)); sum += $(NF - 1); rows++ }
        END { if (rows == 2) print sum }' "$SCRATCH/profile")
    [ -n "$measured" ] || { cat "$SCRATCH/profile"; exit 1; }
    echo "$layout: $predicted bank conflicts predicted, $measured measured"
    [ "$measured" -ge "$predicted" ] && [ "$measured" -le $((predicted + SLACK)) ] || exit 1
done
