// One tensor-core instruction, with its operands read straight into their fragments.
kernel product(A: f16[16,16], B: f16[8,16], out C: f32[16,8]) grid(1) threads(32) {
    reg acc: f32[16,8] = 0;
    mma(acc, A, B) with mma.m16n8k16.f32.f16.f16.f32;
    copy(acc, C);
}

check product() { C[m,n] = sum(k, A[m,k] * B[n,k]); }
