kernel k(A: f32[32], out B: f32[32]) {
    shared s: f32[32] = 0;
    role first warps(1) { copy(A, s); }
    role second warps(1) { copy(s, B); } //~ ERROR both use s
}
