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

echo old >add.cubin
ln -s "$(command -v grep)" grep
PATH=$SCRATCH refused 1 "needs the CUDA Toolkit's ptxas" main.tl -o add.cubin
[ "$(cat add.cubin)" = old ]
command -v ptxas >/dev/null || { echo "needs ptxas, from the CUDA Toolkit"; exit 77; }
"$TLC" main.tl -o add.cubin
[ "$(head -c 4 add.cubin | tail -c 3)" = ELF ]
grep -q main.tl add.cubin # in its line information
[ -z "$(find . -name 'tlc-*')" ]
