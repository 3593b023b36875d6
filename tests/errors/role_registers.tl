kernel k() {
    role a warps(4) regs(100) {} //~ ERROR multiple of 8
    role b warps(4) regs(16) {} //~ ERROR from 24 to 256
    role c warps(1) regs(40) {} //~ ERROR warps 8 to 8
}
