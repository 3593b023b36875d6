# The simulator reports a scatter that writes an element twice, and the launch refuses a step of 0.
set -eu

# A statement, and what must be said of it; nothing if it is right.
expect() {
    cat >"$SCRATCH/k.tl" <<END
kernel k(I: s32[256], inout H: s32[256], inout B: u8[256], out done: s32[1], zero: s32) grid(1) threads(64) {
    $1
    done = 1;
}
check k(zero=0) { I[j] = j; H[i] = undefined; B[i] = undefined; done[i] = 1; }
END
    if "$TLRUN" "$SCRATCH/k.tl" --check --device cpu >"$SCRATCH/said" 2>&1; then
        [ -z "$2" ] && return
    elif [ -n "$2" ] && grep -q "$2" "$SCRATCH/said"; then
        return
    fi
    echo "$1: expected '$2'"
    cat "$SCRATCH/said"
    exit 1
}

for indices in 'I / 2' 'I % 64' 'I % 255' 'arange(256) % 128'; do
    expect "H[$indices] *= 1;" 'duplicate index\|race'
    expect "H[$indices] = 1;" 'duplicate index'
    expect "B[$indices] += 1;" 'duplicate index\|race'
    expect "reg r: s32[256] = 1; r[$indices] *= 2; H = r;" 'duplicate index'
    expect "H[$indices] += 1;" ''
done
expect 'compose(H, 64:zero) = 1;' 'duplicate index'
expect 'for i in 0..3 { H[I] *= 2; } for i in 0..2 unroll { H[255 - I] = 1; }' ''
expect 'for i in 0..3 step(zero) { H[i] = 1; }' 'must not be 0'
