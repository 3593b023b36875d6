// Writes a shared tile by rows and reads it by columns. The tests of `tlc explain` vary its layout and its accesses.
// test: -D 'LAYOUT=(32,32):(33,1)'
const T = f32;
const LAYOUT = (32,32):(32,1);
const WRITE = tiled_copy(auto, (4,32):(32,1), (1,1));
const ROWS = size(LAYOUT, 0);
const COLUMNS = size(LAYOUT, 1);

kernel columns(X: T[ROWS,COLUMNS], out Y: T[COLUMNS,ROWS]) threads(128) {
    shared x: T[ROWS,COLUMNS] @ LAYOUT;
    let rows @ WRITE.tv = X;
    copy(rows, x);
    let turned @ WRITE.tv = transpose(x);
    copy(turned, Y);
}

check columns() { Y[j,i] = X[i,j]; }
