const A = 0x7fffffffffffffff + 1; //~ ERROR overflows
const B = 1 << 63; //~ ERROR overflows
const C = lowest(s64) / -1; //~ ERROR overflows
const D = abs(lowest(s64)); //~ ERROR overflows
