const BM = oops; //~ ERROR unknown name
const HALF = BM / 2;

kernel first(out C: f32[M]) threads(32) {
    reg x: f32[HALF] = 0;
    let y = x + 1;
    C[0..4] = wrong; //~ ERROR unknown name
    for i in 0..8 unroll { C[i] = f64(1); } //~ ERROR does not become
}

kernel second() threads(33) {} //~ ERROR multiple of 32
