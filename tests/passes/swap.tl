// The accumulator is transposed for the whole loop, and the operands change places.
kernel k(A: f16[8,64] @ (8,64):(64,1), B: f16[32,64] @ (32,64):(64,1), out C: f32[8,32] @ (8,32):(32,1))
    grid(1) threads(32) schedule(swap=true)
{
    reg acc: f32[8,32] = 0;
    for k in 0..4 { mma(acc, tile(A, (8,16), (0,k)), tile(B, (32,16), (0,k))); }
    C = acc;
}
