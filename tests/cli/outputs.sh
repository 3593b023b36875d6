# tlc's rules for make, and its cubins.
set -eu
mkdir "$SCRATCH/a b#\$"
cp examples/vector_add.tl "$SCRATCH/main.tl"
cd "$SCRATCH"
echo 'const UNUSED = 1;' >'a b#$/part.tl'
echo 'import "a b#$/part.tl";' >>main.tl
"$TLC" main.tl -MD -o add.ptx
printf 'include add.d\nadd.ptx:\n\ttrue\n' >Makefile
unset MAKEFLAGS
up_to_date() { make -q add.ptx; }
up_to_date
touch -d tomorrow 'a b#$/part.tl'
if up_to_date; then exit 1; fi

refused() { # STATUS TEXT WORD...
    local status=0
    "$TLC" "${@:3}" 2>stderr || status=$?
    [ $status = "$1" ] && grep -qF -- "$2" stderr
}
refused 2 '-MD needs -o' main.tl -MD
refused 1 'over the output' main.tl -MD -o add.d
refused 1 'cannot spell' main.tl -MD -o 'a;b.ptx'
cp main.tl other.d
refused 1 'would replace the source' other.d -MD -o other.ptx
[ ! -e other.ptx ]

# No form of output replaces the source, an import or the other output, through any path or link.
cp main.tl main.kept
ln -s main.tl symbolic.svg
ln 'a b#$/part.tl' hard.svg
for output in symbolic.svg hard.svg; do
    refused 1 'would replace the source' main.tl -o $output
    refused 1 'would replace the source' main.tl --dump -o "a b#\$/../$output"
    refused 1 'would replace the source' explain main.tl -o $output
    refused 1 'would replace the source' eval main.tl 1 -o $output
    refused 1 'would replace the source' show main.tl '(2,2):(1,2)' -o $output
done
cmp main.tl main.kept
ln -s linked.ptx linked.d
refused 1 'over the output' main.tl -MD -o linked.ptx
"$TLC" main.tl -o linked.d
[ -L linked.d ]
cmp linked.ptx add.ptx
ln -s loop.ptx loop.ptx
refused 1 'symbolic links' main.tl -o loop.ptx
echo first >log
"$TLC" eval 6*7 -o /dev/stdout >>log
[ "$(<log)" = $'first\n42' ]
chmod a-w log
[ -w log ] || refused 1 'Permission denied' main.tl -o log # root may write any file

echo old >add.cubin
ln -s "$(command -v grep)" grep
PATH=$SCRATCH refused 1 "needs the CUDA Toolkit's ptxas" main.tl -o add.cubin
[ "$(cat add.cubin)" = old ]
command -v ptxas >/dev/null || { echo "needs ptxas, from the CUDA Toolkit"; exit 77; }
"$TLC" main.tl -o add.cubin
[ "$(head -c 4 add.cubin | tail -c 3)" = ELF ]
grep -q main.tl add.cubin # in its line information
[ -z "$(find . -name '*tlc-*')" ]
