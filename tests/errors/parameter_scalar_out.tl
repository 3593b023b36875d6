kernel k(out total: f32) threads(32) {} //~ ERROR f32[1]
