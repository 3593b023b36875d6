# Every name that compiles also runs, assembles, and gives a header that compiles as C and as C++.
set -euo pipefail
include=$PWD/runtime
cd "$SCRATCH"

# Words of PTX and ptxas, then names that the compiler's own PTX or headers use, then those of C and its libraries.
for name in A7 WARP_SZ function_name inlined_at vprintf __cuda_sm20_div_s64 __cuda_sm3x_div_rn_noftz_f32_slowpath \
    __assertfail malloc add ret bra r1 p0 L0 done wait arg map format text values status realign entry tl tl_ main int; do
    cat <<EOF
kernel $name(general: f32[N], out Y: f32[N], n: s64) threads(32) {
    print(1000 / n);
    copy(tile(general, (128,), (0,)) / f32(n), tile(Y, (128,), (0,)));
}
check $name(N=8, n=2) { Y[i] = general[i] / 2; }
EOF
done >names.tl
"$TLRUN" names.tl --check --device cpu >/dev/null

index=0
for name in EOF NULL errno stdin NAN I INT32_MAX SIZE_MAX INT64_WIDTH EDOM SIGINT CHAR_BIT TL_H TL_VERSION TL_U64 \
    TlModule int32_t uint8_t size_t class new restrict defined typeof_unqual _Bool _Pragma __LINE__ __int128 __VA_ARGS__ \
    __ATOMIC_ACQUIRE _GNU_SOURCE linux arguments values named module X_stride0 X_stride0_ MACRO; do
    index=$((index + 1))
    echo "kernel tensor$index(${name}: u8[M,N], ${name}_: s32, out X: u8[M,N], n: u64) threads(32) { X[0,0] = ${name}[0,0]; }"
    echo "kernel extent$index(out X: s32[${name},N], arg${name}: s32) threads(32) { X[0,0] = 1; }"
done >>names.tl
"$TLC" names.tl -o names.ptx
"$TLC" names.tl --header -o names.h

cat >strides.tl <<'EOF'
kernel strides(X: f32[M,N], X_stride0: s32, EOF: s32, EOF_: s32, out Y: f32[1]) threads(32) { Y[0] = X[0,0]; }
EOF
"$TLC" strides.tl --header -o strides.h
grep -x '    int32_t X_stride0;' strides.h
grep '^    int64_t X_stride0_;' strides.h
grep -F 'values[2] = tl_integer((int64_t)arguments->EOF__);' strides.h
grep -F 'values[3] = tl_integer((int64_t)arguments->EOF_);' strides.h

{
    printf '#include <%s.h>\n' assert complex errno limits math signal stdio stdlib
    printf '#define MACRO 7\n#include "names.h"\n#include "strides.h"\nchar macros_are_back[MACRO == 7 && EOF < 0 ? 1 : -1];\n'
} >program.c
for compiler in "cc -std=c11" "cc -std=gnu2x" "c++ -x c++"; do
    command -v "${compiler%% *}" >/dev/null || continue
    $compiler -Wall -Wextra -Werror -I"$include" -fsyntax-only program.c
done

command -v ptxas >/dev/null || { echo "needs ptxas, from the CUDA Toolkit"; exit 77; }
ptxas -O0 -Werror -arch sm_80 names.ptx -o /dev/null

# Some instructions declare registers of their own. A kernel of such a name is renamed only if it uses that instruction.
for name in a b done seen; do
    cat <<EOF
kernel $name(A: f16[64,64], inout Y: f32[64,64]) threads(128) {
    reg c: f32[64,64] = 0;
    for k in 0..2 stages(2) {
        shared x: f16[64,32] = tile(A, (64,32), (0,k));
        mma(c, x, x);
    }
    atomic_max(Y, c);
}
EOF
done >registers.tl
echo 'kernel wanted(out Y: f32[1]) threads(32) { Y[0] = 1; }' >>registers.tl
"$TLC" registers.tl --arch sm_90a -o registers.ptx
grep -F '.entry wanted(' registers.ptx
ptxas -O1 -Werror -arch sm_90a registers.ptx -o /dev/null
