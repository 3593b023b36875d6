// A swizzled or padded tile keeps its bits when it is viewed as a wider or a narrower type.
// test: -D WIDE=u64
// test: -D WIDE=u8
// test: -D 'LAYOUT=compose(swizzle(2,3,3), (64,64):(64,1))'
// test: -D 'LAYOUT=(64,64):(72,1)'
const WIDE = f32;
const LAYOUT = compose(swizzle(3,3,3), (64,64):(64,1));
const WORD = if WIDE == f32 { u32 } else { WIDE };
const COLUMNS = 64 * 16 / bits(WIDE);

kernel read(X: u16[64,64], out Y: WORD[64,COLUMNS]) grid(1) threads(128) {
    shared x: bf16[64,64] @ LAYOUT;
    copy(bitcast(X, bf16), x);
    copy(bitcast(load(bitcast(x, WIDE)), WORD), Y);
}

kernel write(X: u16[64,64], out Y: u16[64,64]) grid(1) threads(128) {
    shared x: bf16[64,64] @ LAYOUT;
    copy(bitcast(load(X), WIDE), bitcast(x, WIDE));
    copy(bitcast(x, u16), Y);
}

check read() {
    X in 0..65536;
    Y[i,j] = if COLUMNS == 128 { X[i,j / 2] >> j % 2 * 8 & 255 } else {
        sum(k in 0..64 / COLUMNS, u64(X[i,64 / COLUMNS * j + k]) << 16 * k)
    };
}
check write() { X in 0..65536; Y[i,j] = X[i,j]; }
