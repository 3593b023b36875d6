// A copy that reads the tensor that it writes goes through a new tile, and so does a store of part of a register tile.
kernel k(inout X: f32[64], out Y: f32[32]) grid(1) threads(32) {
    copy(X[0..32], X[16..48]);
    reg r: f32[64] = X;
    copy(r[32..64], Y);
}
