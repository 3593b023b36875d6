kernel k() threads(32) {}
kernel k() threads(64) {} //~ ERROR already a kernel
