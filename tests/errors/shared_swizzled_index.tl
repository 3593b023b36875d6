kernel k() threads(32) {
    shared s: f32[8,8] @ compose((8,8):(9,1), swizzle(3,0,3)); //~ ERROR swizzles its index
}
