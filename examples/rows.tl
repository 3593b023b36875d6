// How the row kernels divide their work. A block holds `size` elements: whole rows, as many as fit when their width is
// rounded up to a power of two, or else one part of a row at a time.
const NARROWEST = 64;

fn widths(size) = popcount(size / NARROWEST - 1) + 1;
fn is_rounded_to(N, width) = N <= width && (width == NARROWEST || N > width / 2);
fn rows_in_block(N, size) = if size == NARROWEST { 1 } else { where(N > size / 2, 1, 2 * rows_in_block(N, size / 2)) };

// Part j of a row, counted from `lead` elements before its start. With the row's misalignment as the lead, the parts
// start at multiples of 16 bytes, so that a row of any length or pitch moves in vectors.
fn part_of(row, size, lead, j) = reshape(vectored(row)[j * size - lead..(j + 1) * size - lead], (1,size));

// A row's largest element, and the sum of exp(x - largest). Each thread keeps its own of both until the end: mode 1 is
// the thread, so reducing the other two takes no shuffle or barrier. A finite peak keeps -inf from giving NaN.
fn peak_and_total(row, size, threads, lead, steps) {
    const VECTOR = 128 / bits(type(row));
    reg tops: f32[1,threads,1] = lowest(f32);
    reg totals: f32[1,threads,1] = 0;
    for j in 0..steps {
        let x = reshape(load(part_of(row, size, lead, j)), (VECTOR, threads, size / VECTOR / threads));
        let peaks = max(tops, reduce_max(reduce_max(x, 2), 0));
        totals = totals * exp(tops - peaks) + reduce_sum(reduce_sum(exp(x - peaks), 2), 0);
        tops = peaks;
    }
    let peak = reduce_max(tops);
    return (peak, reduce_sum(totals * exp(tops - peak)));
}
