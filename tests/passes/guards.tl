// Inside the branch the tile is within X, so its copy loses the mask. The other copy keeps it.
kernel k(X: f32[128], out Y: f32[8,32]) grid(1) threads(32) {
    for i in 0..8 {
        let part = tile(X, 32, i);
        if i < 4 { copy(part, Y[i,_]); } else { copy(part, Y[i,_]); }
    }
}
