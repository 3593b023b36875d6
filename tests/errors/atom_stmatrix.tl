kernel repeated(A: f16[8,8], out B: f16[8,8]) threads(64) {
    let x @ ((4,8,2),2):((16,1,0),8) = A;
    shared s: f16[8,8];
    copy(x, s) with stmatrix.x1; //~ ERROR several threads hold each element
    copy(s, B);
}
kernel scattered(A: f16[8,8], out B: f16[8,8]) threads(32) {
    let x @ (32,2):(1,32) = A;
    shared s: f16[8,8] @ (8,8):(8,1);
    copy(x, s) with stmatrix.x1; //~ ERROR thread 0 would write offsets
    copy(s, B);
}
