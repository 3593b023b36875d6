# An `asm` instruction raises the file's PTX version to the one that brought it, and ptxas agrees.
set -eu
command -v ptxas >/dev/null || { echo "needs ptxas, from the CUDA Toolkit"; exit 77; }
cd "$SCRATCH"

while read -r target version text; do
    echo "kernel k(X: f32[1], U: u32[1], out Y: u32[1]) threads(32) {
              Y[0] = asm(u32, \".reg .b16 h; .reg .pred p; mov.b32 \$0, 0; $text\", X[0], U[0]);
          }" >main.tl
    "$TLC" main.tl --arch "$target" -o main.ptx
    grep -qx ".version $version" main.ptx || { echo "$text on $target is not version $version"; exit 1; }
    ptxas -arch "$target" main.ptx -o /dev/null
done <<'END'
sm_80 8.1 cvt.rn.satfinite.relu.f16.f32 h, $1;
sm_90 8.1 cvt.rn.satfinite.relu.f16.f32 h, $1;
sm_90 8.1 cvt.rn.bf16.f32.satfinite h, $1;
sm_89 8.1 cvt.rn.satfinite.relu.e4m3x2.f32 h, $1, $1;
sm_90 8.0 cvt.rn.satfinite.e4m3x2.f32 h, $1, $1;
sm_90 8.1 fma.rn.oob.f16x2 $0, $2, $2, $2;
sm_75 8.2 lop3.or.b32 $0|p, $2, $2, $2, 3, p;
sm_75 8.3 .reg .b64 a; .reg .b128 q; mov.b128 q, {a, a};
sm_80 7.1 cvt.f32.bf16 $0, h;
sm_100 8.6 max.f32 $0, $1, $1;
sm_100 8.8 max.f32 $0, $1, $1, $1;
sm_120 8.8 min.NaN.f32 $0, $1, $1, $1;
END
