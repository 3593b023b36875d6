// A copy between memories needs no registers for its whole tile, so a large one compiles at once.
kernel large(X: s8[4,65536], out Y: s8[4,65536]) grid(1) threads(128) { copy(X, Y); }

check large() { Y[i,j] = X[i,j]; }
