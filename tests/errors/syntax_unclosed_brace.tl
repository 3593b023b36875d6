kernel k(A: f16[M], out C: f16[M]) grid(1) threads(32) {
    for i in 0..4 {
        copy(A, C);
} //~ ERROR expected a statement or '}'
