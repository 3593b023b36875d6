kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    reg x: f32[16,16] = 0;
    let a = reduce_sum(x, 2); //~ ERROR a mode from 0 to 1
    let b = reduce_max(x > 0, 1); //~ ERROR does not apply to bool
    let c = scan_or(x, 0); //~ ERROR does not apply to f32
    let d = scalar(x); //~ ERROR one element
}
