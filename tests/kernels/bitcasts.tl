// Bitcasts of registers, scalars and global views, to wider and to narrower types.
// test: -D THREADS=96
const THREADS = 32;

kernel registers(X: u8[5,24], out words: u32[5,6], out nibbles: u4[5,48], out same: u8[5,24]) grid(1) threads(THREADS) {
    let x = X + 1;
    words = bitcast(x, u32);
    nibbles = bitcast(x, u4);
    same = bitcast(bitcast(bitcast(x, f64), b1), u8) - 1;
}

// The pairs that are joined lie in different threads.
kernel across_threads(X: u16[24,6], out Y: u32[6,12]) grid(1) threads(THREADS) { Y = bitcast(transpose(load(X)), u32); }

kernel floats(X: f32[N], out exponents: u32[N], out halves: u16[2 * N], out first: s32[1], scale: f32) grid(1) threads(THREADS) {
    tile(exponents, 64, 0) = bitcast(tile(X, 64, 0), u32) >> 23 & 255;
    copy(tile(bitcast(X, u16), 128, 0), tile(halves, 128, 0));
    first[0] = bitcast(scale, s32);
}

kernel wider_view(X: u8[M,16], out Y: u64[M,2]) grid(1) threads(THREADS) { tile(Y, (8,2), (0,0)) = tile(bitcast(X, u64), (8,2), (0,0)); }

check registers() {
    let next[i,j] = (X[i,j] + 1) % 256;
    words[i,j] = sum(k in 0..4, next[i,4 * j + k] << 8 * k);
    nibbles[i,j] = next[i,j / 2] >> j % 2 * 4 & 15;
    same[i,j] = X[i,j];
}
check across_threads() { Y[i,j] = X[2 * j,i] + 65536 * X[2 * j + 1,i]; }
check floats(N=45, scale=-1.5) {
    exponents[i] = bitcast(X[i], u32) >> 23 & 255;
    halves[i] = bitcast(X[i / 2], u32) >> i % 2 * 16 & 65535;
    first[z] = -0x40400000;
}
check wider_view(M=7) { aligned; Y[i,j] = sum(k in 0..8, u64(X[i,8 * j + k]) << 8 * k); }
