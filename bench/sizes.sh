#!/bin/bash
# Times each example as written, on small, large and misaligned sizes that nobody tuned it for.
cd "$(dirname "$0")/.." || exit

sizes() { # FILE SIZES...
    for size in "${@:2}"; do
        # shellcheck disable=SC2086
        printf '%-20s %-40s %s\n' "$1" "$size" "$("${BUILD:-build}/tlrun" "examples/$1" --bench $size 2>&1 | tail -n 1)"
    done
}

products=('M=100 N=100 K=100' 'M=1000 N=1000 K=1000' 'M=4000 N=4000 K=4000' 'M=4001 N=4003 K=4005' 'M=300 N=9001 K=4001')
for file in gemm gemm_types gemm_f32 gemm_sm90 gemm_sm90_fp8 gemm_bias_gelu; do
    sizes $file.tl "${products[@]}"
done
for file in matmul matmul_tn matmul_swiglu; do sizes $file.tl "${products[@]/#/T=bf16 }"; done
sizes gemm_sm90_split.tl 'M=100 N=100 K=100000' 'M=101 N=99 K=100001'
sizes gemm_int4.tl 'M=3 N=4000 K=12800 GROUPS=100' 'M=3 N=4001 K=11008 GROUPS=86' 'M=64 N=4096 K=4096 GROUPS=32'
for file in attention attention_sm90; do
    sizes $file.tl 'H=4 S=100 T=77 scale=0.1' 'H=40 S=3001 T=2999 scale=0.1' 'H=256 S=1 T=4001 scale=0.1'
done
sizes vector_add.tl N=1000 N=100000000 N=100000001
for file in tiled_copy transpose softmax; do sizes $file.tl 'M=30 N=50' 'M=10000 N=10000' 'M=10001 N=9999' 'M=3000000 N=33'; done
sizes rms_norm.tl 'M=30 N=50 eps=1' 'M=10000 N=10000 eps=1' 'M=10001 N=9999 eps=1' 'M=3000000 N=33 eps=1'
