fn inner(t) = f16(t) + bf16(t); //~ ERROR do not mix
fn outer(t) { t = inner(t); }

kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    outer(x);
    outer(x);
}
