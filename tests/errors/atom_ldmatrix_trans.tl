const COPY = tiled_copy(ldmatrix.x4.trans, (8,4):(4,1), (4,8):(1,4), e4m3);
kernel k(X: e4m3[128,128], out Y: e4m3[32,32]) threads(32) {
    shared x: e4m3[128,128] @ tile_to_shape(k_major(e4m3, 128), (128,128)) = X;
    reg part: e4m3[32,32];
    copy(tile(transpose(x), (32,32), (0,0)), part) with COPY; //~ ERROR thread 0 would read offsets 0,1,4,5,
    copy(part, Y);
}
