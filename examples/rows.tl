// How the row kernels divide their work. A block holds `size` elements: whole rows, as many as fit when their width is
// rounded up to a power of two, or else one part of a row at a time.
const NARROWEST = 64;

fn widths(size) = popcount(size / NARROWEST - 1) + 1;
fn is_rounded_to(N, width) = N <= width && (width == NARROWEST || N > width / 2);
fn rows_in_block(N, size) = if size == NARROWEST { 1 } else { where(N > size / 2, 1, 2 * rows_in_block(N, size / 2)) };
