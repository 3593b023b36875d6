# Source files as editors save them give the same PTX, and file names and a user's text stay text in every output.
set -eu
examples=$PWD/examples
cd "$SCRATCH"

code() { "$TLC" "$1" | grep -Ev '^\s*\.(file|loc)\s'; }
ascii() { ! LC_ALL=C grep -n $'[^\t -~]' "$1"; }

variant() { # NAME COMMAND...: filters a kernel and the file that it imports
    mkdir "$1"
    for file in decode_attention.tl online_softmax.tl; do "${@:2}" <"$examples/$file" >"$1/$file"; done
    code "$1/decode_attention.tl" >variant.ptx
    cmp variant.ptx plain.ptx || { echo "the PTX differs with: $1"; exit 1; }
}
code "$examples/decode_attention.tl" >plain.ptx
variant 'a byte-order mark' sed '1s/^/\xef\xbb\xbf/'
variant 'CRLF' sed 's/$/\r/'
variant 'tabs' sed 's/    /\t/g'
variant 'any script, 行列' sed 's|$| // Ωμέγα 行列 مصفوفة 🙂|'
variant 'no last newline' head -c -1

name=$'é "q" \\ ??) *\n.entry <b>&%$#_{}~^.tl'
cat >"$name" <<'END'
const L = (2,4):(4,1);
kernel say(out X: s32[N]) threads(32) {
    assert N < 3, "100%s \"é\" \\ */ ??/ }\n.entry";
    print("%s %n \"é\" \\ */ } // ", N);
    X[0] = 1;
}
END
"$TLC" "$name" -o say.ptx
ascii say.ptx
[ "$(grep -c '^[^/"]*\.entry' say.ptx)" = "$(grep -c '^// *entry ' say.ptx)" ]
for device in cpu gpu; do
    export LD_LIBRARY_PATH=$BUILD/mock
    if "$TLRUN" say.ptx --device $device N=3 X=x.npy 2>stderr; then exit 1; fi
    [[ $(<stderr) = *$'100%s "é" \\ */ ??/ }\n.entry'* ]]
done
"$TLRUN" say.ptx --device gpu N=2 X=x.npy
[[ $("$TLRUN" say.ptx --device cpu N=2 X=x.npy) = '%s %n "é" \ */ } // '*2 ]]
"$TLC" "$name" --header -o say.h
ascii say.h
cc -std=c11 -Wall -Werror -I"$examples/../runtime" -fsyntax-only -x c - <<<'#include "say.h"'

markup='if "<b>&\\input{x}%$#_" == "" { L } else { L }'
for form in svg html tex; do
    "$TLC" show "$name" "$markup" -o drawing.$form
    if [ $form = tex ]; then leak='\input{'; else leak='<b>'; fi
    grep -q input drawing.$form
    if grep -F "$leak" drawing.$form; then exit 1; fi
done

# A full disk is an error, and leaves the old file and nothing else.
mkdir full
for output in full/kernel.ptx full/drawing.svg; do
    echo old >$output
    if [ $output = full/kernel.ptx ]; then words=("$examples/gemm.tl"); else words=(show '(16,16):(1,16)'); fi
    if (ulimit -f 1 && "$TLC" "${words[@]}" -o $output 2>stderr); then exit 1; fi
    grep -qF "cannot write $output" stderr
    [ "$(cat $output)" = old ]
done
[ "$(ls -A full | wc -l)" = 2 ]
if "$TLC" "$examples/gemm.tl" >/dev/full 2>stderr; then exit 1; fi
grep -q 'cannot write the standard output' stderr
if "$TLRUN" "$examples/vector_add.tl" --check >/dev/full 2>stderr; then exit 1; fi
grep -q 'cannot write the standard output' stderr

command -v ptxas >/dev/null || { echo "needs ptxas, from the CUDA Toolkit"; exit 77; }
"$TLC" "$name" -o say.cubin
