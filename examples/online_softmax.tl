// The steps of a softmax that sees its rows a tile at a time, for the attention kernels.
const LOG2E = 1.4426950408889634;

// The scale goes into each exponent by one fma, after the maximum is taken, so it must be positive. The queries take
// its sign.
fn exponent_scale(scale) = max(abs(scale) * LOG2E, 1e-30);
fn signed_like(q, scale) = where(scale < 0, -q, q);

// Hides the keys from `count` on, and if `causal`, those after each query. The tile's corner is at `query` and `key`.
fn masked(s, query, key, count, causal) {
    let end = if causal { min(query + coord(s,0) + 1, count) } else { count };
    return where(coord(s,1) < s32(min(end - key, shape(s,1))), s, -inf);
}

// Takes scores into `top`, the rows' maxima so far. Gives their weights, and the factor by which older weights fade.
// `top` starts at the lowest finite f32, so that a tile that is all masked gives no NaN.
fn weigh(s, scale, top, along) {
    let peak = max(top, reduce_max(s, along) * scale);
    let fade = exp2(top - peak);
    top = peak;
    return (exp2(fma(s, scale, -peak)), fade);
}
