# Forms that ptxas can get wrong are not emitted.
set -e

# Division by a constant multiplies, but not by mul.hi.u32.
cat >"$SCRATCH/thirds.tl" <<'END'
kernel thirds(out Y: f32[256]) threads(64) { Y = f32(arange(256) / 3); }
check thirds() { Y[i] = floor((i + 0.5) / 3); }
END
"$TLC" "$SCRATCH/thirds.tl" -o "$SCRATCH/thirds.ptx"
grep -q 'mul.wide.u32' "$SCRATCH/thirds.ptx"
if grep -E '(mul|mad).hi.[su]32|div\.' "$SCRATCH/thirds.ptx"; then false; fi
"$TLRUN" "$SCRATCH/thirds.tl" --check

# A chain of min.s32 or max.s32 on registers may lose a negation.
cat >"$SCRATCH/least.tl" <<'END'
kernel least(X: s32[3,64], out Y: s32[2,64]) threads(64) {
    Y[0,_] = min(X[0,_], -X[1,_], X[2,_]);
    Y[1,_] = max(X[0,_], -X[1,_], X[2,_]);
}
check least() { Y[r,i] = where(r == 0, min(min(X[0,i], -X[1,i]), X[2,i]), max(max(X[0,i], -X[1,i]), X[2,i])); }
END
"$TLC" "$SCRATCH/least.tl" -o "$SCRATCH/least.ptx"
if grep -E '(min|max)\.s32' "$SCRATCH/least.ptx"; then false; fi
"$TLRUN" "$SCRATCH/least.tl" --check

# A wgmma's register operand is not left in flight round a loop that loads it again.
"$TLC" explain tests/kernels/hazards/operand_in_flight.tl --arch sm_90a -D schedule.place=0 >"$SCRATCH/report"
grep -q 'at its end: wait for wgmma' "$SCRATCH/report"
if grep 'first: wait for wgmma' "$SCRATCH/report"; then false; fi

# A cp.async with a cache hint takes its shared address from a `min`, which ptxas cannot take apart.
"$TLC" tests/kernels/hazards/streamed_stages.tl -o "$SCRATCH/streamed.ptx"
[ "$(grep -c cache_hint "$SCRATCH/streamed.ptx")" = "$(grep -c 'min.u32.*0xfffffff0' "$SCRATCH/streamed.ptx")" ]
grep -q cache_hint "$SCRATCH/streamed.ptx"

# An iteration that ends with a lone f64 atom's product reads its result.
"$TLC" tests/kernels/hazards/lone_f64_atom.tl --arch sm_90 -o "$SCRATCH/lone.ptx"
grep -q 'add.rn.f64.*0d8000000000000000' "$SCRATCH/lone.ptx"

# The B of an m16n8k8 comes from ldmatrix or through an `and`, so it is never a constant that ptxas knows.
"$TLC" tests/kernels/hazards/constant_operand.tl --arch sm_75 -o "$SCRATCH/constant.ptx"
awk '$1 ~ /^and\.b32/ { hidden[$2] }
    $1 ~ /^mma\.sync/ { split($0, part, /[{}]/); seen++; if (!((part[6] ",") in hidden)) exit 1 }
    END { if (!seen) exit 1 }' "$SCRATCH/constant.ptx"
# The ones of that `and` come from a shuffle, so a B from ldmatrix must bring none.
"$TLC" examples/matmul.tl -D T=f16 -D BM=128 -D BN=128 -D schedule.split=1 --arch sm_75 -o "$SCRATCH/loaded.ptx"
if grep shfl "$SCRATCH/loaded.ptx"; then false; fi

# The reproducers are right as PTX.
for file in tests/gpu/ptxas_faults/*.ptx; do "$TLRUN" "$file" --device cpu Y="$SCRATCH/Y.npy"; done
