// A parameter's layout may swizzle its index, in a way that no swizzle of the offsets equals.
kernel swizzled_index(X: s32[8,8] @ compose((8,8):(9,1), swizzle(3,0,3)), out Y: s32[8,8]) threads(32) { Y = X; }

check swizzled_index { Y[i,j] = X[9 * (i ^ j) + j]; }
