# Tensors of mixed widths in one expression use whole sectors.
set -euo pipefail
for types in "f32 bf16" "bf16 f32" "f64 u8" "e4m3 bf16" "bf16 s4" "u4 f32"; do
    read -r result operand <<<"$types"
    cat >"$SCRATCH/k.tl" <<END
kernel k(inout P: ${result}[N], G: ${operand}[N]) grid(ceil_div(N,4096)) threads(128) {
    let p = tile(P, 4096, block.x);
    p = $result(f32(p) + f32(tile(G, 4096, block.x)));
}
check k(N=5000) { P[i] = $result(f32(P[i]) + f32(G[i])); }
END
    "$TLC" explain "$SCRATCH/k.tl" >"$SCRATCH/report"
    [ "$(grep -v ' else ' "$SCRATCH/report" | grep -o '[0-9]*% used' | head -3 | xargs)" = "100% used 100% used 100% used" ]
    "$TLRUN" "$SCRATCH/k.tl" --check
done
