// test: -D BM=64/ZERO
const ZERO = 0;
const BM = 128;
