// Each block takes many of the grid's tiles, in bands that are two wide.
kernel k(A: f16[1024,16], B: f16[1024,16], out C: f32[1024,1024]) grid(64, 64) threads(32)
    schedule(order=2, persist=true, stages=1)
{
    reg acc: f32[16,16] = 0;
    mma(acc, tile(A, (16,16), (block.x,0)), tile(B, (16,16), (block.y,0)));
    tile(C, (16,16), (block.x,block.y)) = acc;
}
