// A cast from T to every type, of values from tiny to beyond every narrow range.
// test: -D T=f64
// test: -D T=tf32
// test: -D T=f16
// test: -D T=bf16
// test: -D T=e4m3
// test: -D T=e5m2
// test: -D T=s64
// test: -D T=s32
// test: -D T=s16
// test: -D T=s8
// test: -D T=s4
// test: -D T=u64
// test: -D T=u32
// test: -D T=u16
// test: -D T=u8
// test: -D T=u4
// test: -D T=bool
// test: --arch sm_75
// test: --arch sm_90
// test: -D T=e4m3 --arch sm_89
// test: -D T=bf16 --arch sm_75
const T = f32;

kernel casts(seed: f64[256], X: T[256],
             out to_f64: f64[256], out to_f32: f32[256], out to_tf32: tf32[256], out to_f16: f16[256],
             out to_bf16: bf16[256], out to_e4m3: e4m3[256], out to_e5m2: e5m2[256], out to_s64: s64[256],
             out to_s32: s32[256], out to_s16: s16[256], out to_s8: s8[256], out to_s4: s4[256], out to_u64: u64[256],
             out to_u32: u32[256], out to_u16: u16[256], out to_u8: u8[256], out to_u4: u4[256],
             out to_bool: bool[256])
    grid(1) threads(64)
{
    let x = load(X);
    to_f64 = f64(x); to_f32 = f32(x); to_tf32 = tf32(x); to_f16 = f16(x); to_bf16 = bf16(x); to_e4m3 = e4m3(x);
    to_e5m2 = e5m2(x); to_s64 = s64(x); to_s32 = s32(x); to_s16 = s16(x); to_s8 = s8(x); to_s4 = s4(x);
    to_u64 = u64(x); to_u32 = u32(x); to_u16 = u16(x); to_u8 = u8(x); to_u4 = u4(x); to_bool = bool(x);
}

check casts() {
    X[i] = T(where(i % 64 == 63, 0.0, seed[i] * exp2(i % 64 - 12.0 - i % 64 * (i / 128) * 0.6)));
    to_f64[i] = f64(X[i]); to_f32[i] = f32(X[i]); to_tf32[i] = tf32(X[i]); to_f16[i] = f16(X[i]);
    to_bf16[i] = bf16(X[i]); to_e4m3[i] = e4m3(X[i]); to_e5m2[i] = e5m2(X[i]); to_s64[i] = s64(X[i]);
    to_s32[i] = s32(X[i]); to_s16[i] = s16(X[i]); to_s8[i] = s8(X[i]); to_s4[i] = s4(X[i]); to_u64[i] = u64(X[i]);
    to_u32[i] = u32(X[i]); to_u16[i] = u16(X[i]); to_u8[i] = u8(X[i]); to_u4[i] = u4(X[i]); to_bool[i] = bool(X[i]);
}
