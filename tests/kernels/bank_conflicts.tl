// Writes a shared tile by rows and reads it by columns. The tests of `tlc explain` vary its layout and its accesses.
// test: -D 'LAYOUT=(32,32):(33,1)'
const T = f32;
const LAYOUT = (32,32):(32,1);
const SPREAD = tiled_copy(auto, (4,32):(32,1), (1,1));
const ROWS = size(LAYOUT, 0);
const COLUMNS = size(LAYOUT, 1);

kernel columns(X: T[B,ROWS,COLUMNS], out Y: T[B,COLUMNS,ROWS]) grid(B) threads(128) {
    shared x: T[ROWS,COLUMNS] @ LAYOUT;
    let rows @ SPREAD.tv = X[block.x,_,_];
    copy(rows, x);
    let turned @ SPREAD.tv = transpose(x);
    copy(turned, Y[block.x,_,_]);
}

check columns(B=1) { Y[b,j,i] = X[b,i,j]; }
