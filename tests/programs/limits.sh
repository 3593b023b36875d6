# Under a cap of 1 GB, a source past a limit gets its error at once, and below the limits ten times the source costs
# about ten times as much. Times are of the processor, with room for a slow machine.
set -eu
errors=$PWD/tests/errors
cd "$SCRATCH"
ulimit -v $((1 << 20))

milliseconds() { # STATUS FILE: of a compilation that must end with that status
    local TIMEFORMAT='%3U %3S' status=0 user system
    { time "$TLC" "$2" -o kernel.ptx 2>stderr || status=$?; } 2>seconds
    [ $status = "$1" ] || { echo "$2 ends with $status: $(head -c 300 stderr)" >&2; exit 1; }
    read -r user system <seconds
    echo $((10#${user/[.,]/} + 10#${system/[.,]/}))
}

head -c $((5 << 20)) /dev/zero | tr '\0' ' ' >long.tl

# Work that takes time but no memory counts as steps.
repeating() { # NAME DEFINITIONS STATEMENT
    echo "kernel k() threads(32) { $2 for i in 0..4096 unroll { for j in 0..4096 unroll { $3 } } }" >"repeat_$1.tl"
}
repeating cosize 'let L = compose(swizzle(3,3,3), (2048,2048):(2049,1));' 'let x = cosize(L);'
repeating clash 'let L = (2048,2048):(2049,2051);' 'let x = is_injective(L);'
repeating equal 'let L = (2048,2048):(2048,1);' 'let x = L == compose(swizzle(1,0,30), L);'
repeating compose 'let L = compose(swizzle(1,0,30), (3,1000000):(1,3));' 'let x = compose((3,4000000):(1,5), L);'
repeating atom '' 'let x = wgmma.m64n256k32.s32.u8.u8;'
repeating tuple 'let T = offsets(4000:1);' 'const C = T;'
repeating formula "let t = coord((8,8), 0); $(seq -f 'let t = t * t ^ %.0f;' 600)" 'let x = transpose(t);'
name=$(head -c 500000 /dev/zero | tr '\0' x)
repeating name "let $name = 1;" "let y = $name;"

# Sorts, scans, jumps and programs.
too_far() { # NAME DECLARATIONS BODY
    echo "$2 kernel k(X: f32[N], out Y: f32[N], n: s32) threads(128) { $3 }" >"far_$1.tl"
}
too_far sort '' 'tile(Y, 1 << 22, 0) = sort(tile(X, 1 << 22, 0), 0);'
too_far top_k '' 'tile(Y, 8, 0) = top_k(tile(X, 1 << 40, 0), 8, 0)[0];'
too_far concat '' "let t = tile(X, 4, 0); $(yes 'let t = concat(t, t, 0);' | head -70) Y[0] = reduce_sum(t);"
too_far scan 'fn f(a, b, d=40) = if d == 0 { a * b } else { f(a + 1, b, d - 1) + f(a, b * 2, d - 1) };' \
    'tile(Y, 64, 0) = scan(f, tile(X, 64, 0), 0);'
too_far default 'fn f(a, b=f(a)) = b;' 'Y[0] = f(1);'
too_far breaks '' "while true { $(seq -f 'if X[%.0f] > 0 { break; }' 1000) }"
program() { echo "program $1(X: f32[N], out Y: f32[N], n: s32) { $2 }"; }
too_far steps "$(program p 'for i in 0..4096 unroll { for j in 0..4096 unroll { k(X, Y, i); } }')" ''
too_far instances "const D = 0; $(program p 'p(X, Y, n, D=2 * D + 1); p(X, Y, n, D=2 * D + 2);')" ''
too_far programs "$(seq 3000 | awk '{ print "program p" $1 "() { p" $1 + 1 "(); }" }') program p3001() { }" ''

for file in "$errors"/limit_*.tl "$errors"/import_cycle.tl "$errors"/const_overflow.tl long.tl repeat_*.tl far_*.tl; do
    spent=$(milliseconds 1 "$file")
    if grep -E 'out of memory|MB of memory' stderr; then exit 1; fi
    [[ $file != far_* ]] || [ "$(grep -c '^far_.*error: .*limit' stderr)" = 1 ]
    [[ $file = "$errors"/* ]] || grep -q 'error: .*limit' stderr
    [ "$spent" -lt 3000 ] || { echo "$file takes $spent ms"; exit 1; }
done

kernel() { echo "kernel k$1(X: f32[M,256], out Y: f32[M,256], A: f16[M,64], n: s32) threads(128) { $2 }"; }
row() { echo "tile($1, (4,256), (i,0))"; }
consts() { seq -f 'const c%.0f = 1 + 2;' $((50 * $1)); kernel 0 ''; }
kernels() { seq "$1" | sed "s|.*|$(kernel '&' "let i = &; $(row Y) = $(row X) + 1;")|"; }
iterations() { kernel 0 "for i in 0..$1 unroll { if n > i { $(row Y) = $(row X) - reduce_sum($(row X), 1); } }"; }
shared_tiles() { kernel 0 "for i in 0..$1 unroll { shared s: f32[4,256] = $(row X); $(row Y) = s; }"; }
products() {
    kernel 0 "reg c: f32[64,16] = 0; for i in 0..$1 unroll { shared a: f16[64,16] = tile(A, (64,16), (i,0));
              mma(c, a, a[0..16,_]); } tile(Y, (64,16), (0,0)) = c;"
}
scans() { kernel 0 "for i in 0..$1 * 4 unroll { Y[i,0..4] = scan(min, X[i,0..4], 0); }"; }
imports() {
    for i in $(seq $((2 * $1))); do echo "const c$i = 1;" >"part$i.tl" && echo "import \"part$i.tl\";"; done
    kernel 0 ''
}
chain() { kernel 0 "let v = X; $(seq "$1" | sed "s|.*|let v = v[$2, _];|") let i = 0; $(row Y) = $(row v);"; }
slices() { chain $(($1 / 2)) 'n + &..M'; }
constant_slices() { chain $((20 * $1)) '1..100000 - &'; }
for source in consts kernels iterations shared_tiles products scans imports slices constant_slices; do
    $source 100 >small.tl
    $source 1000 >large.tl
    small=$(milliseconds 0 small.tl)
    large=$(milliseconds 0 large.tl)
    [ "$large" -lt $((30 * small + 100)) ] || { echo "ten times the $source take $large ms against $small"; exit 1; }
done

# A scan's selections share their operands, so there are far more paths through them than operations.
echo 'fn first(a, b) = a;
      kernel k(X: s16[30000], out Y: s16[30000]) { Y = scan(first, sort(X, 0), 0, reverse=true); }' >paths.tl
timeout 20 "$TLC" paths.tl -o paths.ptx 2>stderr

# Kernels that each keep to the limits may exhaust the memory together, which is said once.
seq 50 | sed "s|.*|$(kernel '&' 'for i in 0..40 unroll { tile(Y, (512,256), (i,0)) = tile(X, (512,256), (i,0)) * 2; }')|" >many.tl
milliseconds 1 many.tl >/dev/null
grep -q 'MB of memory' stderr
[ "$(grep -c 'error: ' stderr)" = 1 ]

# So may the schedules that are tried for them, and that too is a limit of the compiler's, short of the cap.
{
    echo 'const BM = tune(64, 128); const BN = tune(64, 128, 256);'
    seq 200 | sed 's|.*|kernel k&(A: f16[M,K], out C: f32[M,M]) grid(ceil_div(M,BM), ceil_div(M,BN)) { reg c: f32[BM,BN] = 0; \
        for k in 0..ceil_div(K,64) { mma(c, tile(A, (BM,64), (block.x,k)), tile(A, (BN,64), (block.y,k))); } \
        tile(C, (BM,BN), (block.x,block.y)) = c; }|'
} >products.tl
milliseconds 1 products.tl >/dev/null
grep -q 'MB of memory' stderr
[ "$(grep -c 'error: ' stderr)" = 1 ]
