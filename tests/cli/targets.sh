# Every target compiles, simulates and assembles, and its row's limits are those that ptxas knows.
set -euo pipefail
cd "$SCRATCH"
targets=$("$TLC" "$OLDPWD/examples/gemm.tl" --arch none 2>&1 | grep -Eo 'sm_[0-9]+a?' || true)
[ "$(echo $targets)" = "$(echo sm_{75,80,86,87,89} sm_{90,100,103,110,120,121}{,a})" ]

cat >product.tl <<'EOF'
kernel product(A: f16[M,K], B: f16[N,K], out C: f32[M,N]) grid(ceil_div(M,64), ceil_div(N,64)) threads(128) {
    reg acc: f32[64,64] = 0;
    for k in 0..ceil_div(K,32) stages(2) {
        shared a: f16[64,32] = tile(A, (64,32), (block.x,k));
        shared b: f16[64,32] = tile(B, (64,32), (block.y,k));
        mma(acc, a, b);
    }
    copy(acc, tile(C, (64,64), (block.x,block.y)));
}
check product(M=72, N=40, K=96) { C[m,n] = sum(k, A[m,k] * B[n,k]); }
EOF
cat >limits.tl <<'EOF'
const THREADS = 32;
const BLOCKS = 1;
const KB = 1;
kernel limits(X: f32[KB,256], out Y: f32[256]) threads(THREADS) blocks_per_sm(BLOCKS) {
    shared rows: f32[KB,256] = X;
    Y[_] = rows[KB - 1,_];
}
EOF

assembles() { # TARGET FILE; true where ptxas is absent or too old for the target
    ptxas --help 2>/dev/null | grep "'$1'" >/dev/null || { [ "${TL_REQUIRE_ALL:-0}" = 0 ]; return; }
    ptxas -O0 -Werror -arch "$1" "$2" -o /dev/null 2>/dev/null
}
refuses() { # WORDS OPTION...
    ! "$TLC" limits.tl -o limits.ptx "${@:2}" 2>stderr && grep -q "$1" stderr
}

while read -r capability kilobytes threads blocks; do
    for target in $(grep -E "^sm_${capability}a?$" <<<"$targets"); do
        "$TLRUN" product.tl --check --device cpu --arch "$target"
        "$TLC" product.tl --arch "$target" -o product.ptx
        grep -qx ".target $target" product.ptx
        [ "$(grep -c -m 1 wgmma product.ptx)" = "$([ "$target" = sm_90a ] && echo 1 || echo 0)" ]
        assembles "$target" product.ptx

        "$TLC" limits.tl --arch "$target" -D KB="$kilobytes" -D THREADS=256 -D BLOCKS=$((threads / 256)) -o limits.ptx
        assembles "$target" limits.ptx
        "$TLC" limits.tl --arch "$target" -D BLOCKS="$blocks" -o limits.ptx
        assembles "$target" limits.ptx
        refuses "on $target a block has at most" --arch "$target" -D KB=$((kilobytes + 1))
        refuses "do not fit an SM of $target" --arch "$target" -D THREADS=256 -D BLOCKS=$((threads / 256 + 1))
        refuses "holds at most $blocks blocks\|must be from 1 to $blocks," --arch "$target" -D BLOCKS=$((blocks + 1))
    done
done <<'EOF'
75 64 1024 16
80 163 2048 32
86 99 1536 16
87 163 1536 16
89 99 1536 24
90 227 2048 32
100 227 2048 32
103 227 2048 32
110 227 1536 24
120 99 1536 24
121 99 1536 24
EOF

# A portable file may meet a GPU that has more than sm_80's own.
"$TLC" limits.tl -D KB=227 -D THREADS=256 | grep -x '.target sm_80'
refuses "on any GPU a block has at most" -D KB=228
