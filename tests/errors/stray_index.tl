kernel scanned(F: s32[N], inout Y: s32[N]) threads(32) {
    Y[scan_sum(tile(F, 32, 0), 0)] += 1; //~ ERROR cannot be followed through a scan
}
kernel staged(I: s32[N], inout Y: s32[N]) threads(32) {
    shared at: s32[32] = 0;
    for k in 0..4 {
        Y[at] += 1; //~ ERROR cannot be followed through shared memory
        at = tile(I, 32, k);
    }
}
kernel filled(F: s32[N], inout Y: s32[N]) threads(32) { Y[scan_sum(tile(fill(F, 0), 32, 0), 0)] += 1; }
