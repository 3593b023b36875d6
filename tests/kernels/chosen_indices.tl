// A scalar condition that was read past an edge is false, and the index that it chooses is an ordinary one. But a
// chosen index that was itself read past an edge drops the write.
kernel chosen(C: s32[N], I: s32[N], X: f32[8], inout Y: f32[4,16], at: s32) grid(1) threads(32) {
    let is_set = C[at] != 0;
    let rows = arange(8);
    Y[0, rows + (if is_set { 3 } else { 1 })] = X;
    Y[1, where(is_set, rows + 3, rows + 1)] = X;
    Y[2, where(is_set, rows + I[at], rows + 1)] = X;
    Y[3, where(is_set, rows + 3, rows + I[at])] = X;
}

check chosen(N=2, at=5) { Y[r,c] = where(r < 3 && c >= 1 && c < 9, X[min(max(c - 1, 0), 7)], Y[r,c]); }
