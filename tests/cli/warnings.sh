# A product that leaves the tensor cores is reported with its reason, once for each place in the source.
set -euo pipefail
cd "$SCRATCH"
cat >product.tl <<'EOF'
const T = f16;
const ROWS = 64;
kernel product(A: T[ROWS,K], B: T[64,K], out C: f32[ROWS,64]) threads(128) {
    reg acc: f32[ROWS,64] = 0;
    for k in 0..2 unroll {
        mma(acc, tile(A, (ROWS,32), (0,k)), tile(B, (64,32), (0,k)));
    }
    copy(acc, C);
}
EOF

warns() { # REASON OPTION...
    "$TLC" product.tl -o product.ptx "${@:2}" 2>stderr
    [ "$(grep -c warning: stderr)" = 1 ]
    grep "^product.tl:6:9: warning: this product does not run on the tensor cores: .*$1" stderr
    ! grep -q 'mma\.' product.ptx
}
is_silent() { # OPTION...
    "$TLC" product.tl -o product.ptx "$@" 2>stderr
    [ ! -s stderr ]
}

warns 'sm_80 do not multiply e4m3 by e4m3 into f32, which needs sm_89' -D T=e4m3
warns 'sm_75 do not multiply bf16 by bf16 into f32, which needs sm_80' -D T=bf16 --arch sm_75
is_silent
is_silent -D ROWS=12
is_silent -D T=f32
is_silent -D T=e4m3 --arch sm_89

"$TLRUN" product.tl -D T=e4m3 --conflicts K=64 2>&1 | grep -c 'warning: this product' | grep -x 1

echo 'check product(K=64) { C[m,n] = sum(k, A[m,k] * B[n,k]); }' >>product.tl
echo 'check product(K=64, ROWS=16) { C[m,n] = sum(k, A[m,k] * B[n,k]); }' >>product.tl
"$TLRUN" product.tl -D T=e4m3 --check 2>&1 | grep -c 'warning: this product' | grep -x 1

# A `let` that is never used.
cat >unused.tl <<'EOF'
kernel peak(X: f32[N], out Y: f32[1]) {
    reg top: f32 = 0;
    for i in 0..N { let top = max(top, X[i]); }
    let (first, second) = (X[0], X[1]);
    Y[0] = top + first;
}
EOF
"$TLC" unused.tl -o unused.ptx 2>stderr
[ "$(grep -c warning: stderr)" = 2 ]
grep "^unused.tl:3:25: warning: 'top' is never used: .* ends with the iteration" stderr
grep "^unused.tl:2:9: note: to change this one, assign" stderr
grep "^unused.tl:4:17: warning: 'second' is never used" stderr

# A kernel that the driver would take long to compile.
echo 'const COUNT = 1; kernel long(inout X: f32[N]) threads(32) { for i in 0..COUNT unroll { tile(X, 1024, i) *= 3; } }' >long.tl
"$TLC" long.tl -o long.ptx -D COUNT=50 2>stderr
[ ! -s stderr ]
"$TLC" long.tl -o long.ptx -D COUNT=300 2>stderr
[ "$(grep -c '^long.tl:1:18: warning: this kernel has [0-9]* instructions' stderr)" = 1 ]

# An atomic on a tensor that starts undefined.
warnings_of() { # PASSING BODY
    echo "kernel count(I: s32[64], $1 H: s32[8]) { $2 }" >count.tl
    "$TLC" count.tl -o count.ptx 2>&1 | sed -n 's/.*warning: //p' || echo failed
}
[[ $(warnings_of out 'H[I] += 1;') = "this updates 'H', which starts undefined; declare it \`inout\`"* ]]
[[ $(warnings_of scratch 'atomic_max(H[0], I[0]);') = *'`scratch zeroed`' ]]
[ -z "$(warnings_of inout 'H[I] += 1;')" ]
[ -z "$(warnings_of 'scratch zeroed' 'H[I] += 1;')" ]
[ -z "$(warnings_of out 'H = 0; H[I] += 1;')" ]
[ -z "$(warnings_of out 'atomic_exchange(H, I[0..8]);')" ]
