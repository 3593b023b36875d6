kernel b() threads(48) {} //~ ERROR multiple of 32
kernel c() threads(2048) {} //~ ERROR from 32 to 1024
kernel d(n: s32) threads(n) {} //~ ERROR known at compile time
