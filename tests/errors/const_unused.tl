const UNUSED = compose((4,6,8):(2,3,5), 6:3); //~ ERROR

kernel k() threads(32) {}
