const ATOM = mma.m16n8k16.f32.f16.f16.f32;
kernel k(A: f16[32,16], B: f16[16,16], out C: f32[32,16]) threads(64) {
    reg acc: f32[32,16] @ tiled_mma(ATOM, (2,1)).C = 0;
    mma(acc, A, B) with tiled_mma(ATOM, (1,2)); //~ ERROR this needs acc in the layout
    copy(acc, C);
}
