// Functions that the Hopper kernels share.

// The row and column of tile number t. Tiles go down bands of `group` rows, so that those in flight at once share
// their operands in the L2 cache.
fn tile_at(t, rows, columns, group) {
    let band = group * columns;
    let top = t / band * group;
    let height = min(rows - top, group);
    return (top + t % band % height, t % band / height);
}

// As many clusters as there are tiles, or as fit the device at once.
fn persistent(tiles, cluster_size) = min(tiles, sm_count / cluster_size);

// Stores a register tile by way of `slots`, a shared ring of column strips. TMA drains them as the kernel goes on.
fn store_in_strips(value, slots, target) {
    const STRIP = (shape(slots, 1), shape(slots, 2));
    for j in 0..shape(value, 1) / STRIP[1] unroll {
        let slot = slots[j % shape(slots, 0), _, _];
        copy(tile(value, STRIP, (0,j)), slot);
        copy(slot, tile(target, STRIP, (0,j)));
    }
}
