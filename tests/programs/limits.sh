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
for file in "$errors"/limit_*.tl "$errors"/import_cycle.tl "$errors"/const_overflow.tl long.tl; do
    spent=$(milliseconds 1 "$file")
    if grep -E 'out of memory|MB of memory' stderr; then exit 1; fi
    [ "$spent" -lt 3000 ] || { echo "$file takes $spent ms"; exit 1; }
done

kernel() { echo "kernel k$1(X: f32[M,256], out Y: f32[M,256], A: f16[M,64], n: s32) threads(128) { $2 }"; }
row() { echo "tile($1, (4,256), (i,0))"; }
consts() { seq -f 'const c%.0f = 1 + 2;' $((50 * $1)); kernel 0 ''; }
kernels() { seq "$1" | sed "s|.*|$(kernel '&' "let i = &; $(row Y) = $(row X) + 1;")|"; }
turns() { kernel 0 "for i in 0..$1 unroll { if n > i { $(row Y) = $(row X) - reduce_sum($(row X), 1); } }"; }
shared_tiles() { kernel 0 "for i in 0..$1 unroll { shared s: f32[4,256] = $(row X); $(row Y) = s; }"; }
products() {
    kernel 0 "reg c: f32[64,16] = 0; for i in 0..$1 unroll { shared a: f16[64,16] = tile(A, (64,16), (i,0));
              mma(c, a, a[0..16,_]); } tile(Y, (64,16), (0,0)) = c;"
}
for source in consts kernels turns shared_tiles products; do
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
