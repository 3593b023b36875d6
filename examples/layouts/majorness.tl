// Is a thread-value layout row-major or column-major? Neither: it gives coordinates, and the tensor gives offsets.
// A holds 0, 1, 2, ... in memory, and row t of HELD is what thread t gets of it.
// test: -D ROW_MAJOR=0
const ROW_MAJOR = 1;
const ATOM = mma.m16n8k8.f32.f16.f16.f32;
const LAYOUT = if ROW_MAJOR { (16,8):(8,1) } else { (16,8):(1,16) };
assert partition(LAYOUT, ATOM.A, 0) == (if ROW_MAJOR { (0,1,64,65) } else { (0,16,8,24) });

kernel fragments(A: f16[128], out HELD: f16[32,4]) threads(32) {
    reg a: f16[16,8] @ ATOM.A = compose(A, LAYOUT);
    copy(compose(a, ATOM.A), HELD);
}

check fragments() {
    A[i] = i;
    let row[t,v] = t / 4 + v / 2 * 8;
    let column[t,v] = t % 4 * 2 + v % 2;
    HELD[t,v] = if ROW_MAJOR { 8 * row[t,v] + column[t,v] } else { row[t,v] + 16 * column[t,v] };
}
