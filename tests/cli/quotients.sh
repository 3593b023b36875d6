# Division by a constant multiplies, but not by mul.hi.u32, some uses of which ptxas 13.0 gets wrong.
set -e
cat >"$SCRATCH/thirds.tl" <<'END'
kernel thirds(out Y: f32[256]) threads(64) { Y = f32(arange(256) / 3); }
check thirds() { Y[i] = floor((i + 0.5) / 3); }
END
"$TLC" "$SCRATCH/thirds.tl" -o "$SCRATCH/thirds.ptx"
grep -q 'mul.wide.u32' "$SCRATCH/thirds.ptx"
if grep -E '(mul|mad).hi.[su]32|div\.' "$SCRATCH/thirds.ptx"; then false; fi
"$TLRUN" "$SCRATCH/thirds.tl" --check
