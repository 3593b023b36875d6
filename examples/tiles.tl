// Functions that the GEMMs share.

// The row and column of tile number t. Tiles go down bands of `group` rows, so that those in flight at once share
// their operands in the L2 cache.
fn tile_at(t, rows, columns, group) {
    let band = group * columns;
    let top = t / band * group;
    let height = max(min(rows - top, group), 1);
    return (top + t % band % height, t % band / height);
}

// As many clusters as there are tiles, or as fit the device at once.
fn persistent(tiles, cluster_size) = min(tiles, sm_count / cluster_size);

// This block's part of a cluster's tile.
fn within_cluster(at, size) = (size[0] * at[0] + cluster_rank.x, size[1] * at[1] + cluster_rank.y);

// Feeds steps `first` to `end` of one tile of A × Bᵀ into a pipe with the fields a and b.
fn put_operands(ab, A, B, at, first, end) {
    for k in first..end {
        put ab {
            copy(tile(A, shape(a), (at[0],k)), a);
            copy(tile(B, shape(b), (at[1],k)), b);
        }
    }
}

// Adds that many steps' products from such a pipe.
fn take_products(ab, acc, steps) {
    for k in 0..steps {
        take ab { mma(acc, a, b); }
    }
}

// Stores a register tile by way of `slots`, a shared ring of column strips. TMA drains them as the kernel goes on.
fn store_in_strips(value, slots, target) {
    const STRIP = (shape(slots, 1), shape(slots, 2));
    for j in 0..shape(value, 1) / STRIP[1] unroll {
        let slot = slots[j % shape(slots, 0), _, _];
        copy(tile(value, STRIP, (0,j)), slot);
        copy(slot, tile(target, STRIP, (0,j)));
    }
}
