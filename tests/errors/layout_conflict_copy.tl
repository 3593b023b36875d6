const ROWS = tiled_copy(auto, (4,8):(8,1), (1,4));
const COLUMNS = tiled_copy(auto, (4,8), (1,4));
kernel k(A: f32[4,32], out B: f32[4,32]) threads(32) {
    reg x: f32[4,32] @ ROWS.tv;
    copy(A, x) with COLUMNS; //~ ERROR this needs x in the layout
    copy(x, B);
}
