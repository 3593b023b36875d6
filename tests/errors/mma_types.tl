kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    shared a: f16[32,32] = 0;
    reg acc: f32[32,32] = 0;
    mma(acc, a, bf16(a)); //~ ERROR no instruction multiplies f16 by bf16
    mma(acc, acc, acc) with mma.m16n8k8.f32.tf32.tf32.f32; //~ ERROR takes tf32
}
