kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    assert I[0] > 0; //~ ERROR checked at launch
    assert s > 0; //~ ERROR checked at launch
    if n > 0 { assert M > 1; } //~ ERROR under a run-time
}
