const T;
const N;
const HALF = N / 2;

kernel zero(out Y: T[HALF]) threads(32) { Y[_] = 0; } //~ ERROR compile with -D T=... -D N=...
