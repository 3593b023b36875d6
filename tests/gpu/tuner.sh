# The tuner times a few schedules of the plain kernels, drops none, and its settings give a kernel that passes the checks.
set -euo pipefail
export TLC_CACHE_DIR=$SCRATCH

tune() { # FILE CONSTANT SIZE...
    "$TLRUN" "$@" --retune | tee "$SCRATCH/report"
    if grep dropped "$SCRATCH/report"; then false; fi
    local timed settings
    timed=$(grep -c '^ *[0-9.]* us ' "$SCRATCH/report")
    [ "$timed" = 6 ] || [ "$timed" = 7 ]
    read -ra settings < <(sed -n 's/^fastest: .* with //p' "$SCRATCH/report")
    "$TLRUN" "$1" "${settings[@]}" --check --device gpu "$2"
}

if [ -n "${ON_MOCK:-}" ]; then
    tune examples/matmul.tl T=f16 M=64 N=64 K=128
    tune examples/attention_plain.tl D=64 B=1 H=1 G=1 S=64 T=64
else
    tune examples/matmul.tl T=bf16 M=4096 N=4096 K=4096
    tune examples/matmul.tl T=bf16 M=16 N=4096 K=8192
    tune examples/attention_plain.tl D=128 B=2 H=16 G=4 S=2048 T=2048
fi
