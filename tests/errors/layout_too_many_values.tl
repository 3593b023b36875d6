kernel k(A: f32[1031,3], out B: f32[3,1031]) threads(128) {
    let x = load(A); //~ ERROR puts 1031 values in each
    copy(transpose(x), B);
}
