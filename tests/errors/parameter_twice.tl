kernel k(A: f16[M], A: f32[M]) threads(32) {} //~ ERROR already defined
