kernel k(out Y: s32[2], n: s32) threads(32) {
    let (a, b) = if n > 0 { (1, 2) } else { (1, 2, 3) }; //~ ERROR one side
}
