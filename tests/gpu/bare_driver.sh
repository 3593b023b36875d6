# Launches a kernel with no libtl, from what docs/ptx-format.md says of its header: as PTX, and as a cubin.
set -eu
toolkit=$(dirname "$(realpath "$(command -v ptxas || echo /)")")/..
[ -f "$toolkit/include/cuda.h" ] || { echo "needs cuda.h, from the CUDA Toolkit"; exit 77; }
# The mock only lends its symbols: the program finds libcuda.so.1 when it starts.
cc -I"$toolkit/include" tests/gpu/bare_driver.c "$BUILD/mock/libcuda.so.1" -o "$SCRATCH/bare_driver"

N=12344
"$TLC" examples/vector_add.tl -o "$SCRATCH/add.ptx"
line() { sed -En "s|^// +$1|\\1|p" "$SCRATCH/add.ptx"; }
entry=$(line 'entry ([^ ]+).*' | head -n 1)
threads=$(line 'entry [^ ]+ threads\(([0-9]+).*' | head -n 1)
shared=$(line 'entry .* shared\(([0-9]+).*' | head -n 1)
blocks=$(($(line 'grid\((.*), 1, 1\)')))
parameters=()
while read -r kind value; do
    if [ "$kind" = pointer ]; then parameters+=("$value"); else parameters+=($((value))); fi
done < <(line 'argument (.*)')
launch() { "$SCRATCH/bare_driver" "$1" $N "$entry" "$threads" "$shared" "$blocks" "${parameters[@]}"; }

launch "$SCRATCH/add.ptx"
if [ -z "${ON_MOCK:-}" ]; then
    capability=$(nvidia-smi -i 0 --query-gpu=compute_cap --format=csv,noheader)
    "$TLC" examples/vector_add.tl --arch "sm_${capability/./}" -o "$SCRATCH/add.cubin"
    launch "$SCRATCH/add.cubin"
fi
