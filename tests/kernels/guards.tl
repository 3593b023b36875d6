// A branch that bounds an index takes away the edges beyond that bound, and no others.
// test: --arch sm_90a
kernel guards(X: s32[16,64], out Y: s32[6,10,4,64]) grid(1) threads(32) {
    let rows = X[4..12,_];
    for k in -3..7 {
        let (part, results) = (tile(rows, (4,64), (k,0)), Y[_,k + 3,_,_]);
        if k < 2 { copy(part, results[0,_,_]); } else { copy(part + 1, results[0,_,_]); }
        if k >= 0 && k < 2 { copy(part, results[1,_,_]); } else { copy(part + 1, results[1,_,_]); }
        if k < 0 || k > 2 { copy(part + 1, results[2,_,_]); } else { copy(part, results[2,_,_]); }
        if k > -2 { if k <= 1 { copy(part, results[3,_,_]); } }
        if k != 2 { copy(part + 1, results[4,_,_]); } else { copy(part, results[4,_,_]); }
        if !(k == 1) { copy(part + 1, results[5,_,_]); } else { copy(part, results[5,_,_]); }
        if k <= -2 || k > 1 { copy(part + 1, results[3,_,_]); }
    }
}

check guards() {
    let P[t,i,j] = where(t == 3 || t == 4, X[4 * min(max(t - 2, 1), 2) + i, j], 0);
    Y[c,t,i,j] = P[t,i,j] + where((c == 0 && t < 5) || (c == 1 && t >= 3 && t < 5) || (c == 2 && t >= 3 && t <= 5) ||
                                  (c == 3 && t > 1 && t < 5) || (c == 4 && t == 5) || (c == 5 && t == 4), 0, 1);
}
