// A view keeps the edges of all those that it was made from, however many there are.
const COUNT = 60;

fn sliced(v, Low, High, i) = if i == COUNT { v } else { sliced(v[Low[i]..High[i], _], Low, High, i + 1) };

kernel slice_chain(X: s32[M,4], Low: s32[COUNT], High: s32[COUNT], out Y: s32[64,4], inout Z: s32[M,4]) threads(32) {
    Y = tile(fill(sliced(X, Low, High, 0), -1), (64,4), (0,0));
    tile(sliced(Z, Low, High, 0), (64,4), (0,0)) = 7;
}

// The edges that decide belong to slices near the start of the chain.
check slice_chain(M=100) {
    Low[i] = where(i == 3, 5, where(i == 4, -8, where(i % 2 == 0, 1, -1)));
    High[i] = where(i == 10, 40, 200);
    let Start[s] = sum(t in 0..s, Low[t]);
    let first = max(s in 0..COUNT + 1, Start[s]);
    let end = min(s in 0..COUNT, Start[s] + High[s]);
    Y[i,j] = where(Start[COUNT] + i >= first && Start[COUNT] + i < end, X[Start[COUNT] + i, j], -1);
    Z[i,j] = where(i >= first && i < end, 7, Z[i,j]);
}
