# Programs from the commands: what is compiled, what explain says, refusals at launch, a C header and the tuner.
set -eu
examples=$PWD/examples
steps=$PWD/tests/kernels/program_steps.tl
runtime=$PWD/runtime
cd "$SCRATCH"
cat >layer.tl <<END
import "$examples/matmul.tl";
import "$examples/rms_norm.tl";
import "$examples/softmax.tl";
program layer(X: bf16[M,64], G: bf16[64], W: bf16[L,64,64], out Y: bf16[M,64], scratch A: bf16[M,64], scratch H: bf16[M,64]) {
    for l in 0..2 unroll {
        rms_norm(X, X, G, A, H, 1e-5);
        gemm(A, W[l,_,_], Y);
    }
    rms_norm(X[_,0..32], X[_,32..64], G[0..32], A[_,0..32], H[_,0..32], 1e-5);
}
END

# Each set of constants is compiled once, and an import that no step uses not at all.
"$TLC" layer.tl --arch sm_90a -o layer.ptx
[ "$(sed -n 's|^// kernel \([a-z_]*\).*|\1|p' layer.ptx | paste -sd ' ')" = 'rms_norm gemm rms_norm realign' ]

# Only steps wait, and before that they load only what no step writes.
"$TLC" "$examples/rms_norm.tl" -D N=64 --arch sm_90a >alone.ptx
if grep griddepcontrol alone.ptx; then false; fi
"$TLC" "$steps" --arch sm_90a >steps.ptx
body_of() { sed -n "/^.visible .entry $1(/,/^}/p" steps.ptx; }
first_of() { body_of "$1" | grep -Eo -m1 'ld.global|griddepcontrol.wait'; }
[ "$(first_of square_and_add) $(first_of add_up)" = 'ld.global griddepcontrol.wait' ]
if body_of add_up | grep 'ld.global.nc'; then false; fi

"$TLC" explain layer.tl --arch sm_90a M=16 L=2 >report
grep -q '^program layer launches 5 kernels, with 4096 bytes of scratch' report
[ "$(grep -c ', overlapping' report)" = 4 ]
grep -q '^At M=16 L=2, entry gemm' report
"$TLC" explain layer.tl | grep -q '^  gemm.*(layer.tl:7)'

refuses() { # WORDS LINE...
    if "$TLRUN" $1 --conflicts 2>error; then false; fi
    for line in "${@:2}"; do grep -qF "$line" error || { cat error; false; }; done
}
refuses 'layer.ptx M=4 L=1' 'layer.tl:7: layer: the view that gemm gets as B reaches past an edge of W' 'matmul.tl:'
cat >nested.tl <<END
import "$examples/vector_add.tl";
program inner(X: f32[N], Y: f32[P], out Z: f32[N]) {
    add(X, Y, Z);
}
program outer(X: f32[N], inout Z: f32[2 * N], n: s32, at: s32) {
    inner(X, Z[0..n], Z[at..at + N]);
}
END
refuses 'nested.tl --kernel outer N=4 n=3 at=4' 'nested.tl:3: add: Y[N] has extent 3' 'vector_add.tl:' 'nested.tl:6: note'
refuses 'nested.tl --kernel outer N=4 n=4 at=3' 'nested.tl:6: inner: Z is written, and overlaps Y' 'nested.tl:2: note'

# A check runs each entry and each candidate of a program's kernels.
cat >faulty.tl <<'END'
const TILE = tune(64, 128, 1024, 8192);
const WRONG = 0;
kernel twice(X: f32[N], out Y: f32[N]) grid(ceil_div(N,TILE)) {
    tile(Y, TILE, block.x) = tile(X, TILE, block.x) * (if TILE == WRONG { 3 } else { 2 });
}
program both(X: f32[N], out Y: f32[N], scratch H: f32[N]) { twice(X, H); twice(H, Y); }
check both(N=100) { Y[i] = 4 * X[i]; }
END
"$TLRUN" faulty.tl --check --device cpu | grep -E 'ok, 100 elements, [0-9]+ of [0-9]+ entries, 4 of 4 candidates'
for tile in 64 128 1024 8192; do
    if "$TLRUN" faulty.tl --check --device cpu -D WRONG=$tile 2>error; then false; fi
    grep -q 'error: Y\[' error
done

export LD_LIBRARY_PATH=$BUILD/mock TLC_CACHE_DIR=cache
"$TLC" "$steps" --header -o steps.h
cat >main.c <<'END'
#include "steps.h"
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxPushCurrent_v2(void *), cuMemAlloc_v2(void *, size_t);
int main(void) {
    void *context;
    float *x;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) || cuMemAlloc_v2(&x, 4004)) return 1;
    for (int i = 1; i < 4; i++) {
        for (int j = 0; j < 1000; j++) x[j] = (float)i;
        if (sum_of_squares_launch(&(sum_of_squares_arguments){.X = x, .Y = x + 1000, .N = 1000}, NULL) || x[1000] != 1000 * i * i) return 1;
    }
}
END
cc $(grep -qa __asan_init "$TLC" && echo -fsanitize=address,undefined) -I"$runtime" main.c "$BUILD/libtl.a" "$BUILD/mock/libcuda.so.1" -lm -ldl -pthread -o main
ASAN_OPTIONS=detect_leaks=0 ./main

# The tuner tries each kernel's schedules, and its winner can be given back as defines.
MOCK_CAPABILITY=80 "$TLRUN" layer.tl --tune M=8 L=2 >tuned
grep -q 'us  gemm.BM=64 .*gemm.schedule' tuned
grep -q 'us  rms_norm.schedule' tuned
grep -q 'us  as written' tuned
"$TLC" layer.tl -D gemm.BM=64 -D gemm.BN=32 -D gemm.schedule.stages=2 >pinned.ptx
grep -q '^//   entry gemm' pinned.ptx
if grep '^//   entry gemm' pinned.ptx | grep -v 'stages=2'; then false; fi
