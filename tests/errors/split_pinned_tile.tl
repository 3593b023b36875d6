// A slice of the tile would keep the layout of the whole.
// test: --arch sm_90a
kernel k(inout Y: f32[2,128]) grid(1) threads(32) schedule(split=3) { //~ ERROR has a pinned layout in ones
    reg ones: f32[2,128] @ ((2,2,4,2),(16,)):((1,8,2,0),(16,)) = 1;
    atomic_add(Y, ones);
}
