// The kernel of c_program.c. Its names are awkward on purpose: they are keywords of C and C++.
kernel shift(new: f32[M,N], out I: f32[M,N], float: f32, count: u64) grid(M) threads(32) {
    reg row: f32[32];
    copy(tile(new[block.x,_], (32,), (0,)), row);
    copy(row + float + f32(count >> 63), tile(I[block.x,_], (32,), (0,)));
}
