// In this layout, as in an accumulator, a store would fill only half of each sector. It goes through shared memory.
kernel k(out Y: f16[32,64]) grid(1) threads(32) {
    reg r: f16[32,64] @ ((4,8),(2,8,4)):((64,1),(32,256,8)) = 1;
    Y = r;
}
