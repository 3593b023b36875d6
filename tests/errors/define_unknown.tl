// test: -D BN=64
const BM = 128;
