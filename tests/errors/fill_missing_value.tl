kernel k(A: e4m3[M]) threads(32) {
    let x = load(fill(tile(A, 32, 0), -inf)); //~ ERROR e4m3 has no value -inf
}
