kernel k() threads(256) { //~ ERROR 12 warps in all, which is 384 threads
    role load warps(4) {}
    role math warps(8) {}
}
