// One run reports each mistake, and nothing that merely follows from one.
const BM = ; //~ ERROR expected an expression
const BN = 64 //~ ERROR expected ';'
kernel k(A: f16[M,K], out C: f16[M,K]) grid(1) threads(32) {
    shraed a: f16[BM,BN]; //~ ERROR did you mean 'shared'?
    for i in 4 { copy(A, a); } //~ ERROR expected '..'
    if 0 < M < 4 { copy(a, C); } else { copy(A, C); } //~ ERROR do not chain
    pipe p[2] { x f16[8]; y: f16[8]; } //~ ERROR expected ':'
    copy(tile(A, (8,8), (0,0), C); //~ ERROR expected ',' or ')'
    let half = 0.5f; //~ ERROR takes no suffix
}
