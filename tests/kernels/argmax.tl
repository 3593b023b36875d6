// The first index of the greatest and the least element, where the first NaN is both.
// test: -D T=bf16 -D P=64 -D Q=64
// test: -D T=e4m3 -D P=1 -D Q=1
// test: -D T=f64 -D P=3 -D Q=1001 -D schedule.split=4
// test: -D T=f16 -D P=1 -D Q=33 -D schedule.pack=4
const T = f32;
const P = 5;
const Q = 37;

kernel floats(X: T[M,P,Q], out high: s32[M,P], out low: s32[M,P]) grid(M) {
    let x = X[block.x,_,_];
    high[block.x,_] = argmax(x, 1);
    low[block.x,_] = argmin(x, 1);
}

kernel others(X: u8[M,P,Q], out high: s32[M,Q], out low: s32[M,P], out first: s32[M,P]) grid(M) {
    let x = X[block.x,_,_];
    high[block.x,_] = argmax(x, 0);
    low[block.x,_] = argmin(s64(x) << 40, 1);
    first[block.x,_] = argmax(x > 250, 1);
}

check floats(M=6) {
    X[m,p,q] = where(m == 1 && X[m,p,q] > 1 || m == 2, nan, floor(X[m,p,q]));
    high[m,p] = argmax(q, X[m,p,q]);
    low[m,p] = argmin(q, X[m,p,q]);
}
check others(M=3) {
    high[m,q] = argmax(p, X[m,p,q]);
    low[m,p] = argmin(q, X[m,p,q]);
    first[m,p] = argmax(q, where(X[m,p,q] > 250, 1, 0));
}
