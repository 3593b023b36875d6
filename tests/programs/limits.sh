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

for file in "$errors"/limit_*.tl "$errors"/import_cycle.tl "$errors"/const_overflow.tl long.tl repeat_*.tl; do
    spent=$(milliseconds 1 "$file")
    if grep -E 'out of memory|MB of memory' stderr; then exit 1; fi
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
imports() {
    for i in $(seq $((2 * $1))); do echo "const c$i = 1;" >"part$i.tl" && echo "import \"part$i.tl\";"; done
    kernel 0 ''
}
chain() { kernel 0 "let v = X; $(seq "$1" | sed "s|.*|let v = v[$2, _];|") let i = 0; $(row Y) = $(row v);"; }
slices() { chain $(($1 / 2)) 'n + &..M'; }
constant_slices() { chain $((20 * $1)) '1..100000 - &'; }
for source in consts kernels iterations shared_tiles products imports slices constant_slices; do
    $source 100 >small.tl
    $source 1000 >large.tl
    small=$(milliseconds 0 small.tl)
    large=$(milliseconds 0 large.tl)
    [ "$large" -lt $((30 * small + 100)) ] || { echo "ten times the $source take $large ms against $small"; exit 1; }
done

# Kernels that each keep to the limits may exhaust the memory together, which is said once.
seq 50 | sed "s|.*|$(kernel '&' 'for i in 0..40 unroll { tile(Y, (512,256), (i,0)) = tile(X, (512,256), (i,0)) * 2; }')|" >many.tl
milliseconds 1 many.tl >/dev/null
grep -q 'MB of memory' stderr
[ "$(grep -c 'error: ' stderr)" = 1 ]

# What the loader would refuse does not compile.
echo "kernel k($(seq 50 | sed 's|.*|X&: f32[A&,B&,C&,D&,E&,F&],|') out Y: f32[1]) threads(32) { Y[0] = 1; }" >names.tl
milliseconds 1 names.tl >/dev/null
grep -q 'no loader could take' stderr
