// A composition with a run-time extent is right whether or not it divides evenly.
kernel every_third(X: s32[M,8], out Y: s32[6]) threads(32) { copy(compose(X, 6:3), Y); }

check every_third(M=4) { Y[i] = X[3 * i % M, 3 * i / M]; }
check every_third(M=6) { Y[i] = X[3 * i % M, 3 * i / M]; }
check every_third(M=1) { Y[i] = if 3 * i < 8 { X[0, 3 * i] } else { 0 }; }
