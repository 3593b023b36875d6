kernel k(out Y: f32[1]) threads(1024) blocks_per_sm(4) { //~ ERROR do not fit an SM
    Y[0] = 1;
}
