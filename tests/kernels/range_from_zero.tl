// `0.0..1.0` is a range that starts at zero: its `1.0` is not read as part of the first literal.
kernel within(X: f32[8], out Y: bool[8]) { Y = X >= 0 && X <= 1; }

check within() {
    X in 0.0..1.0;
    Y[i] = true;
}
