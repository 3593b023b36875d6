kernel k() {
    role a {} //~ ERROR needs warps(n)
    role b warps(24) {}
    role c warps(12) {} //~ ERROR 36 warps
}
