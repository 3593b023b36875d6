# The simulator reports a wait that orders nothing, a wait for a block that never comes, and a loop that never ends.
set -eu

# A way to wait, a way to end the wait, and what must be said of them.
expect() {
    cat >"$SCRATCH/k.tl" <<END
kernel k(inout Y: s32[64], scratch zeroed turn: s32[2]) grid(3) threads(32) {
    let ticket = atomic_add(turn[0], 1);
    while $1 { }
    Y = Y * 2;
    $2;
}
check k() { Y in 0..9; Y[i] = 8 * Y[i]; }
END
    local status=0 wanted=1
    [ "$3" != ': ok' ] || wanted=0
    "$TLRUN" "$SCRATCH/k.tl" --check --device cpu >"$SCRATCH/said" 2>&1 || status=$?
    [ $status = $wanted ] && grep -q "$3" "$SCRATCH/said" && return
    echo "$1, $2: expected '$3'"
    cat "$SCRATCH/said"
    exit 1
}

expect 'acquire(turn[1]) < ticket' 'release(turn[1], ticket + 1)' ': ok'
expect 'atomic_add(turn[1], 0) < ticket' 'release(turn[1], ticket + 1)' 'error: race'
expect 'acquire(turn[1]) < ticket' 'atomic_add(turn[1], 1)' 'error: race'
expect 'acquire(turn[1]) < ticket' 'turn[1] = ticket + 1' 'error: race'
expect 'acquire(turn[1]) <= ticket' 'release(turn[1], ticket + 1)' 'k.tl:3:.*deadlock'
expect 'atomic_cas(turn[1], 0, 1) != 0' 'release(turn[1], 1)' 'k.tl:3:.*deadlock'
expect 'true' 'Y = 0' 'does not seem to end'
