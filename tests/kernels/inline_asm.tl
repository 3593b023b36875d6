// Inline PTX on tiles and scalars, with operands of several widths.
kernel inline_asm(X: u32[70], F: f32[70], H: f16[70], out reversed: u32[70], out wide: u64[70], out smooth: f32[70],
                  out clamped: f16[70], out odd: bool[70], n: u32) grid(1) threads(64)
{
    reversed = asm(u32, "brev.b32 $0, $1;", X);
    wide = asm(u64, "mul.wide.u32 $0, $1, $2;", X, asm(u32, "brev.b32 $0, $1;", u32(n)));
    smooth = asm(f32, "tanh.approx.f32 $0, $1;", F);
    clamped = asm(f16, "add.sat.f16 $0, $1, $1;", H);
    odd = asm(bool, "setp.ne.u32 $0, $1, 0;", X & 1);
}

check inline_asm(n=1) {
    reversed[i] = sum(b in 0..8, (X[i] >> b & 1) << 31 - b);
    wide[i] = X[i] << 31;
    smooth[i] = tanh(F[i]);
    clamped[i] = min(max(2 * H[i], 0), 1);
    odd[i] = X[i] % 2 == 1;
}
