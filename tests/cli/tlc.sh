# tlc's commands, options and exit statuses, and what the folder computes at compile time.
set -eu
tlc=$(realpath "$TLC")
cd "$SCRATCH"

prints() { # EXPECTED WORD...
    local got
    got=$("$tlc" "${@:2}")
    [ "$got" = "$1" ] || { echo "tlc ${*:2} printed '$got', not '$1'"; exit 1; }
}

exits() { # STATUS MESSAGE WORD...
    local status=0
    "$tlc" "${@:3}" >stdout 2>stderr || status=$?
    [ $status = "$1" ] && grep -qF -- "$2" stdout stderr || { echo "tlc ${*:3} gave $status:"; cat stderr; exit 1; }
}

while IFS='#' read -r expression value; do prints "$value" eval "$expression"; done <<'END'
-7 / 2#-4
(-7 % 2, 7 % -2, 7 / -2, lowest(s64) % -1)#(1,-1,-4,0)
(ceil_div(7, 2), ceil_div(-7, 2), ceil_div(7, -2), ceil_div(highest(s64), 2))#(4,-3,-3,4611686018427387904)
(1 << 62, -1 << 63, -8 >> 1, -8 >> 100, ~5 & 0xf)#(4611686018427387904,-9223372036854775808,-4,-1,10)
(7 / 2.0, 0.1 + 0.2, sqrt(16), -inf, min(3, 1.5, 2), abs(-3))#(3.5,0.30000000000000004,4.0,-inf,1.5,3)
(f16(0.1), f16(65520), bf16(257), e4m3(1000), f16(3e-8))#(0.0999755859375,inf,256.0,448.0,5.9604644775390625e-08)
(s8(200), s8(200.0), u8(-1), u8(-1.5), s32(-2.7), s32(nan), f32(true))#(-56,127,255,0,-2,0,1.0)
(highest(f16), highest(e4m3), highest(e5m2), lowest(s4), highest(u32), bits(b1))#(65504.0,448.0,57344.0,-8,4294967295,1)
(f16 == f16, (1,2) != (1,3), 8:1 == (2,4):(1,2), nan == nan, 1 == 1.0)#(true,true,true,false,true)
((1,2) == (1.0,2), (nan,) == (nan,), "a\"b\\\n\t")#(true,false,"a\"b\\\n\t")
(f32(9007199791611905), f32(-9007199791611905), f32(9007199791611904))#(9007200328482816.0,-9007200328482816.0,9007199254740992.0)
(false && 1 / 0, 1 || 1 / 0, if 0 { 1 / 0 } else { "no" })#(false,true,"no")
((8,), ((1,2)), (1,(2,3))[1,0], ((4,8):(8,1))[1], ((4,8):(8,1))(1,2))#((8,),((1,2)),2,8:1,10)
END

mkdir "my library"
echo 'const SCALE = 2; const UNUSED = 1 / 0; fn scaled(x) = x * SCALE;' >"my library/base.tl"
echo 'import "base.tl"; const NAME = "library"; fn name() = NAME;' >"my library/more.tl"
cat >main.tl <<'END'
import "my library/more.tl";
import "my library/../my library/base.tl";
const TOTAL = scaled(N);
const N = 21;
const NAME = "main";
fn gcd(a, b) { if b == 0 { return a; } return gcd(b, a % b); }
fn log_above(n) { for i in 0..63 { if 1 << i >= n { return i; } } }
kernel k(out C: s32[1]) threads(32) { C[0] = TOTAL; }
END
prints '(42,6,7,"main","library")' eval main.tl '(TOTAL, gcd(b=18, a=12), log_above(100), NAME, name())'
prints 30 eval main.tl TOTAL -D 'N=5 * 2' -DSCALE=3
exits 0 '= 42' --dump main.tl

# In a check too, a fn sees the names of its own file, and an imported const is folded only if it is used.
echo 'import "my library/base.tl"; fn scaled(x) = x * SCALE + 1; const SCALE = 5;' >hiding.tl
cat >checked.tl <<'END'
import "hiding.tl";
const SCALE = 3;
kernel k(X: s32[8], out Y: s32[2,8]) threads(32) { Y[0,_] = 5 * X + 1; Y[1,_] = 3; }
check k { Y[r,i] = where(r == 0, scaled(X[i]), SCALE); }
END
"$TLRUN" checked.tl --check --device cpu

exits 0 'Usage: tlc' --help
exits 0 'tlc 0.' --version
exits 2 'no .tl file' -o kernel.ptx
exits 2 'unknown option --fast' main.tl --fast
exits 2 'a value must follow -o' main.tl -o
exits 2 '-D takes NAME=EXPR' main.tl -D N
exits 2 '-D takes NAME=EXPR' show main.tl -D N
exits 2 'one word too many' main.tl main.tl
exits 2 'no expression' eval
exits 1 '<expression>:1:1: error: division by zero' eval '1 / 0'
exits 1 '18446744073709551615 needs the type u64' eval 'u64(-1)'
{ yes 'const A = 1;' | head -200; echo 'const B = 2;'; } >repeats.tl
exits 1 'more errors are not shown' repeats.tl
exits 1 'cannot read absent.tl' absent.tl
exits 2 'goes with explain' --pinned main.tl

# No failure touches an existing file.
echo old >kernel.ptx
exits 1 'division by zero' main.tl -D N=1/0 -o kernel.ptx
[ "$(cat kernel.ptx)" = old ]
exits 1 'No space left' main.tl -o /dev/full
exits 0 '.entry k' main.tl
exits 0 'kernel k' explain main.tl
