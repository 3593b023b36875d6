// The two blocks take alternate steps of K. Each then adds up and stores half of the columns.
// test: --arch sm_90
kernel k(A: f16[16,256] @ (16,256):(256,1), B: f16[32,256] @ (32,256):(256,1), out C: f16[16,32] @ (16,32):(32,1))
    grid(1) threads(32) schedule(split=2, swap=false, place=false)
{
    reg acc: f32[16,32] = 1;
    for k in 0..8 { mma(acc, tile(A, (16,32), (0,k)), tile(B, (32,32), (0,k))); }
    C = f16(acc);
}
