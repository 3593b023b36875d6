// The mask keeps every element in all iterations but the last, and a test of scalars finds them.
kernel k(A: f16[32,16], B: f16[N,16], out C: f32[32,32]) grid(1) threads(32) schedule(peel=true, place=false) {
    reg top: f32[32,32] = -inf;
    for i in 0..ceil_div(N, 32) {
        reg s: f32[32,32] = 0;
        mma(s, A, tile(B, (32,16), (i,0)));
        top = max(top, where(i * 32 + coord(s, 1) < N, s, -inf));
    }
    C = top;
}
